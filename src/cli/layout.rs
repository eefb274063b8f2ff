//! The options of `suggest` that describe a sheet's columns and the candidates to make.

use calibo_core::problem::Dimension;
use calibo_ops::own_table::sheet;
use clap::Args;

use super::inputs::finite;

#[derive(Args)]
pub struct Layout {
    /// The column of each experiment's cost
    #[arg(long, value_name = "COLUMN")]
    cost: Option<String>,
    /// The column of each row's known noise, the candidates' too, as an SD in the objective's units
    #[arg(long, value_name = "COLUMN")]
    noise: Option<String>,
    /// An input whose highest value is the real experiment, and whose lower ones stand in for it
    #[arg(long, value_name = "COLUMN")]
    fidelity: Option<String>,
    /// Make candidates, with this input between two numbers. Add :log or :int
    #[arg(long = "range", value_name = "COLUMN=LOW:HIGH", value_parser = range, conflicts_with_all = ["cost", "noise"])]
    ranges: Vec<(String, Dimension)>,
    /// Make candidates, with this input at these values
    #[arg(long, value_name = "COLUMN=A,B,C", value_parser = levels, conflicts_with_all = ["cost", "noise"])]
    levels: Vec<(String, Dimension)>,
    /// How many candidates to make
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    candidates: u32,
}

impl Layout {
    pub fn of_sheet(&self) -> sheet::Layout {
        sheet::Layout {
            cost: self.cost.clone(),
            noise: self.noise.clone(),
            fidelity: self.fidelity.clone(),
            dimensions: [&self.ranges[..], &self.levels].concat(),
            candidates: self.candidates as usize,
        }
    }
}

fn range(text: &str) -> Result<(String, Dimension), String> {
    const FORM: &str =
        "write COLUMN=LOW:HIGH with LOW below HIGH, then :log for a log scale above zero, or :int for whole numbers";
    let (name, rest) = text.rsplit_once('=').ok_or(FORM)?;
    let [low, high, ref flags @ ..] = rest.split(':').collect::<Vec<_>>()[..] else { return Err(FORM.into()) };
    let modify = |range: Dimension, flag: &&str| match *flag {
        "log" => Ok(range.log()),
        "int" => Ok(range.whole()),
        _ => Err(FORM),
    };
    let range = flags.iter().try_fold(Dimension::range(finite(low)?, finite(high)?), modify)?;
    range.check().map_err(|_| FORM)?;
    Ok((name.to_owned(), range))
}

fn levels(text: &str) -> Result<(String, Dimension), &'static str> {
    let (name, rest) = text.split_once('=').ok_or("write COLUMN=A,B,C")?;
    let levels = Dimension::levels(rest.split(',').map(str::trim));
    if rest.contains(';') || levels.check().is_err() {
        return Err("separate the levels by commas, give each once, and write numbers with a decimal point");
    }
    Ok((name.to_owned(), levels))
}
