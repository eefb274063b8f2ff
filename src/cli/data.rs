//! The options that `run` and `assess` share: two tables and a surrogate.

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
        let (table, test) = (csv::read_file(first)?, csv::read_file(test)?);
        let objective = self.objective.as_deref().or(table.names().last()).unwrap_or_default();
        let inputs: Vec<&str> = table.names().filter(|name| *name != objective).collect();
        if inputs.is_empty() {
            return Err(table.blame(
                Error::input("there is no column of inputs").hint("give at least one column beside the objective"),
                None,
            ));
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
