//! Reading people's tables, and the options that `run` and `assess` share.

use std::path::Path;

use clap::Args;

use super::output::{aligned, note, number};
use crate::{
    error::{Error, Result},
    numeric::Seed,
    problem::{Observations, Split},
    surrogate::{Surrogate, surrogates},
    table::{Table, csv},
};

/// A spreadsheet's row of totals would pass for an observation, so it gets a warning.
pub fn read(path: &Path) -> Result<Table> {
    let table = csv::read_file(path)?;
    let last = table.rows() - 1;
    if table.columns().any(|(_, cells)| ["total", "totals", "sum"].contains(&cells.text(last).to_lowercase().as_str()))
    {
        note(&format!(
            "Warning: {}.",
            table.blame(Error::input("this looks like a row of totals, but is read as data"), Some(last))
        ));
    }
    Ok(table)
}

#[derive(Args)]
pub struct Fitting {
    /// gp, de, rf, bnn-small or bnn
    #[arg(long)]
    surrogate: String,
    /// The objective's column; all others are inputs [default: the last]
    #[arg(long, value_name = "COLUMN")]
    objective: Option<String>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Don't standardise the inputs and the objective
    #[arg(long)]
    as_is: bool,
}

impl Fitting {
    pub fn surrogate(&self) -> Result<Box<dyn Surrogate>> {
        Ok(surrogates().select(&self.surrogate.as_str().into())?.component)
    }

    pub fn seed(&self) -> Seed {
        Seed::of([self.seed])
    }

    /// The test table's columns are matched by name, in any order.
    pub fn split(&self, first: &Path, test: &Path) -> Result<Split> {
        let (table, test) = (read(first)?, read(test)?);
        let objective = self.objective.as_deref().or(table.names().last()).unwrap_or_default();
        let inputs: Vec<&str> = table.names().filter(|name| *name != objective).collect();
        if inputs.is_empty() {
            return Err(table.blame(
                Error::input("there is no column of inputs").hint("give at least one column beside the objective"),
                None,
            ));
        }
        if self.objective.is_none() {
            note(&format!("The objective is the last column, `{objective}`."));
        }
        let observe =
            |table: &Table| table.numbers(objective).and_then(|y| Observations::new(table.matrix(&inputs)?, y));
        let split = Split::new(observe(&table)?, observe(&test)?)?;
        let columns = inputs.iter().enumerate().map(|(input, name)| (*name, split.pool.x().column(input)));
        for (name, _) in
            columns.chain([(objective, split.pool.y())]).filter(|(_, cells)| cells.iter().all(|&cell| cell == cells[0]))
        {
            note(&format!("Note: `{name}` is constant in {}, so nothing can be learnt from it.", first.display()));
        }
        if self.as_is { Ok(split) } else { split.standardised() }
    }

    pub fn scores(&self, named: &[(&str, f64)]) -> String {
        let rows: Vec<Vec<String>> =
            named.iter().map(|(name, value)| vec![(*name).to_owned(), number(*value)]).collect();
        aligned(&rows)
            + if self.as_is { "" } else { "\nThe objective is in standard deviations of the first table's.\n" }
    }
}
