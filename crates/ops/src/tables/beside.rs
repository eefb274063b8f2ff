//! `beside`: our numbers beside published ones. No other operation should be given the published numbers.

use std::num::NonZeroU32;

use calibo_base::{
    Error, Result,
    component::Component,
    table::{Table, Values},
};
use calibo_core::stats::Correlation;
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Beside {
    /// The columns that match the rows of the two tables.
    keys: Vec<String>,
    values: Vec<Compared>,
    form: Form,
}

impl Component for Beside {
    const NAME: &'static str = "beside";
    const MODULE: &'static str = module_path!();
}

impl Operation for Beside {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("ours"), Port::One("published")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (ours, theirs) = (table_files::read(inputs.one("ours")?)?, table_files::read(inputs.one("published")?)?);
        let keys = |table: &Table| {
            let columns = self.keys.iter().map(|key| table.column(key)).collect::<Result<Vec<_>>>()?;
            Ok::<_, Error>(
                (0..table.rows())
                    .map(|row| columns.iter().map(|cells| cells.text(row)).collect())
                    .collect::<Vec<Vec<String>>>(),
            )
        };
        let own_keys = keys(&ours)?;
        let matched = keys(&theirs)?
            .into_iter()
            .enumerate()
            .filter_map(|(row, key)| Some((own_keys.iter().position(|own| *own == key)?, row)));
        let (own_rows, their_rows): (Vec<usize>, Vec<usize>) = matched.unzip();
        let absent = theirs.rows() - their_rows.len();
        let mut notes = [ours.notes(), theirs.notes()].concat();
        notes.extend((absent > 0).then(|| format!("{absent} published rows have no counterpart at this size.")));
        let (ours, theirs) = (ours.select(&own_rows), theirs.select(&their_rows));
        let mut table = if let Form::Cells = self.form { ours.only(&self.keys)? } else { Table::default() };
        if let Form::Stacked = self.form {
            for (source, side) in [("calibo", &ours), ("paper", &theirs)] {
                table.append(&side.clone().with("source", Values::Texts(vec![source.to_owned(); side.rows()]))?);
            }
            return table_files::pass_on(&table, &notes);
        }
        for value in &self.values {
            let cells = value.cells(&ours, &theirs)?;
            if let Form::Summary = self.form {
                table.append(&value.summary(&cells)?);
                continue;
            }
            for (ending, column) in cells.columns() {
                table = table.with(&format!("{}_{ending}", value.column), column.clone())?;
            }
        }
        table_files::pass_on(&table, &notes)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Form {
    /// For each value, the columns `_ours`, `_ours_error`, `_paper`, `_paper_error`, `_gap` and `_inside`.
    Cells,
    /// A row for each value, on how well the two agree.
    Summary,
    /// The rows of both tables, with a column `source` that says which table each came from.
    Stacked,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Compared {
    column: String,
    label: String,
    /// The column of its standard error, in both tables or in ours alone.
    error: Option<String>,
    /// The published table's columns with the ends of its interval.
    interval: Option<[String; 2]>,
    /// The number of runs behind each published mean, for a table that prints no errors. The published error is then
    /// estimated by rescaling ours from our `runs` to this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    published_runs: Option<NonZeroU32>,
}

/// The variance of the error that rounding to this text's decimals leaves.
fn rounding(printed: &str) -> f64 {
    let decimals = printed.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    libm::pow(100.0, -(decimals as f64)) / 12.0
}

impl Compared {
    fn cells(&self, ours: &Table, theirs: &Table) -> Result<Table> {
        let errors = |table: &Table| {
            self.error
                .as_ref()
                .and_then(|name| table.column(name).ok())
                .map_or(vec![f64::NAN; table.rows()], Values::numbers)
        };
        let own = ours.numbers(&self.column)?;
        let own_errors = errors(ours);
        let paper = theirs.numbers(&self.column)?;
        let mut paper_errors = errors(theirs);
        if let Some(published) = self.published_runs {
            let scaled = |(error, runs): (&f64, f64)| error * (runs / f64::from(published.get())).sqrt();
            paper_errors = own_errors.iter().zip(ours.numbers("runs")?).map(scaled).collect();
        }
        let printed = theirs.texts(&self.column)?;
        // The printed error is rounded too, perhaps to zero.
        let gap = |row: usize| {
            let variance = own_errors[row] * own_errors[row]
                + paper_errors[row] * paper_errors[row]
                + 2.0 * rounding(&printed[row]);
            (own[row] - paper[row]) / variance.sqrt()
        };
        let mut inside = vec![String::new(); own.len()];
        if let Some(ends) = &self.interval {
            let ends = theirs.matrix(ends)?;
            inside = (0..own.len())
                .map(|row| if (ends[[row, 0]]..=ends[[row, 1]]).contains(&own[row]) { "yes" } else { "no" }.to_owned())
                .collect();
        }
        let gaps = (0..own.len()).map(gap).collect();
        let numbers =
            [("ours", own), ("ours_error", own_errors), ("paper", paper), ("paper_error", paper_errors), ("gap", gaps)];
        Table::new(numbers.map(|(name, cells)| (name, Values::Numbers(cells))))?.with("inside", Values::Texts(inside))
    }

    fn summary(&self, cells: &Table) -> Result<Table> {
        let own = cells.numbers("ours")?;
        let paper = cells.numbers("paper")?;
        let gaps = cells.column("gap")?.numbers();
        let count =
            |is_known: bool, hits: usize| if is_known { format!("{hits} of {}", own.len()) } else { String::new() };
        let near = count(gaps.iter().any(|gap| gap.is_finite()), gaps.iter().filter(|gap| gap.abs() <= 2.0).count());
        let inside =
            count(self.interval.is_some(), cells.texts("inside")?.iter().filter(|cell| *cell == "yes").count());
        // Spearman's correlation is Pearson's of the ranks, with ties sharing theirs.
        let ranks = |values: &[f64]| {
            Values::Numbers(
                values
                    .iter()
                    .map(|own| values.iter().map(|other| f64::from(other < own) + f64::from(other <= own)).sum())
                    .collect(),
            )
        };
        let ranked = Table::new([("ours", ranks(&own)), ("paper", ranks(&paper))])?;
        let rank_correlation =
            Correlation::new(&ranked, "ours", "paper", None).map_or(f64::NAN, |correlation| correlation.r);
        table_files::row(
            [("quantity", self.label.clone()), ("within_two_errors", near), ("inside_interval", inside)],
            [("rank_correlation", rank_correlation)],
        )
    }
}
