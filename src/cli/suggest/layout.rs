//! The options that describe a sheet's columns, and the experiments that are allowed.

use calibo_base::{Error, Result};
use calibo_core::problem::Dimension;
use calibo_sheet::{
    percent::{Amount, Percentages},
    roles,
};
use clap::Args;

#[derive(Args)]
pub struct Layout {
    /// The column of each experiment's cost
    #[arg(long, value_name = "COLUMN")]
    cost: Option<String>,
    /// The column of each row's known noise, as an SD in the objective's units. Candidates may leave it empty
    #[arg(long, value_name = "COLUMN")]
    noise: Option<String>,
    /// An input whose highest value is the real experiment, and whose lower ones stand in for it
    #[arg(long, value_name = "COLUMN")]
    fidelity: Option<String>,
    /// Keep this input between two numbers. Add :log, :int, or a step such as :0.5
    #[arg(long = "range", value_name = "COLUMN=LOW:HIGH", value_parser = range)]
    ranges: Vec<Range>,
    /// Keep this input to these values. Quote a level that has a comma: 'solvent=water,"1,4-dioxane"'
    #[arg(long, value_name = "COLUMN=A,B,C")]
    levels: Vec<String>,
    /// A bound on a result, such as 'purity >= 95', or a linear one on inputs, such as 'a + b + c = 1'
    #[arg(long = "require", value_name = "CONDITION", allow_hyphen_values = true)]
    requirements: Vec<String>,
    /// How many candidates cover the ranges. The search starts from the best of them
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    candidates: u32,
}

#[derive(Clone)]
struct Range {
    name: String,
    bounds: [Amount; 2],
    dimension: Dimension,
}

impl Layout {
    pub fn of_sheet(&self, percentages: &mut Percentages) -> Result<roles::Layout> {
        let mut dimensions = Vec::new();
        for Range { name, bounds, dimension } in &self.ranges {
            bounds.iter().try_for_each(|&bound| percentages.check(name, bound))?;
            dimensions.push((name.clone(), dimension.clone()));
        }
        for text in &self.levels {
            dimensions.push(levels(text, percentages).map_err(|error| error.context("--levels"))?);
        }
        Ok(roles::Layout {
            cost: self.cost.clone(),
            noise: self.noise.clone(),
            fidelity: self.fidelity.clone(),
            dimensions,
            requirements: self.requirements.iter().map(|text| percentages.requirement(text)).collect::<Result<_>>()?,
            candidates: self.candidates as usize,
        })
    }

    /// The columns with levels, whose cells must keep their spelling.
    pub fn with_levels(&self) -> impl Iterator<Item = String> {
        self.levels.iter().filter_map(|text| Some(text.split_once('=')?.0.to_owned()))
    }
}

fn range(text: &str) -> std::result::Result<Range, String> {
    const FORM: &str = "write COLUMN=LOW:HIGH with LOW below HIGH, then :log for a log scale above zero, :int for whole \
                        numbers, or a step such as :0.5";
    let (name, rest) = text.rsplit_once('=').ok_or(FORM)?;
    let [low, high, ref flags @ ..] = rest.split(':').collect::<Vec<_>>()[..] else { return Err(FORM.into()) };
    let modify = |range: Dimension, flag: &&str| match *flag {
        "log" => Ok(range.log()),
        "int" => Ok(range.whole()),
        step => step.parse().map(|step: Amount| range.step(step.value)).map_err(|_| FORM),
    };
    let bounds: [Amount; 2] = [low.parse()?, high.parse()?];
    let dimension = flags.iter().try_fold(Dimension::range(bounds[0].value, bounds[1].value).rounded(), modify)?;
    dimension.check().map_err(|_| FORM)?;
    Ok(Range { name: name.to_owned(), bounds, dimension })
}

/// Splits a list at its commas, except inside quotation marks and inside a label that the sheet has.
fn levels(text: &str, percentages: &mut Percentages) -> Result<(String, Dimension)> {
    let refuse = || {
        Error::input(format!("cannot read `{text}` as COLUMN=A,B,C")).hint(
            "separate the levels by commas, give each once, quote one that has a comma, and write numbers with a decimal point",
        )
    };
    let (name, mut rest) = text.split_once('=').ok_or_else(refuse)?;
    let mut known = percentages.sheet.texts(name)?;
    // A column of labels keeps its % signs.
    let has_signs = known.iter().any(|label| label.ends_with('%'));
    known.retain(|label| label.contains([',', ';']));
    known.sort_by_key(|label| std::cmp::Reverse(label.len()));
    let mut levels = Vec::new();
    loop {
        rest = rest.trim_start();
        let is_end = |after: &&str| after.trim_start().chars().next().is_none_or(|next| next == ',');
        let quoted = rest.strip_prefix('"').and_then(|inner| inner.split_once('"')).filter(|(_, after)| is_end(after));
        let in_sheet =
            || known.iter().find_map(|label| Some((label.as_str(), rest.strip_prefix(label).filter(is_end)?)));
        let plain =
            || Some(rest.split_at(rest.find(',').unwrap_or(rest.len()))).filter(|(level, _)| !level.contains(';'));
        let (level, after) = quoted.or_else(in_sheet).or_else(plain).ok_or_else(refuse)?;
        let amount = level.parse::<Amount>().ok().filter(|_| !has_signs);
        amount.iter().try_for_each(|&amount| percentages.check(name, amount))?;
        levels.push(if amount.is_some() { level.trim_end_matches(['%', ' ']) } else { level.trim_end() });
        let Some(more) = after.trim_start().strip_prefix(',') else { break };
        rest = more;
    }
    let levels = Dimension::levels(levels);
    levels.check().map_err(|_| refuse()).map(|()| (name.to_owned(), levels))
}
