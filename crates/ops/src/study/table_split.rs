//! The operation `table_split`.

use calibo_base::{Result, component::Component};
use calibo_core::{
    numeric::Seed,
    problem::{Observations, Split, logged_matrix},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::split;
use crate::table_files;

/// A standardised pool and test set from the rows of a table.
///
/// Ports: `table`.
///
/// Files: `pool.bin`, `test.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TableSplit {
    /// The problem's name. Together with `seed`, it decides which rows are drawn.
    problem: String,
    seed: u64,
    pool: usize,
    test: usize,
    maximize: bool,
    /// The objective's column. The default is the last one.
    objective: Option<String>,
    /// Columns that are not inputs.
    #[serde(default)]
    ignore: Vec<String>,
    /// Inputs whose logarithm the surrogate sees.
    #[serde(default)]
    log: Vec<String>,
    /// Whether the columns stay as they are, rather than being standardised by the pool.
    #[serde(default)]
    as_is: bool,
}

impl Component for TableSplit {
    const NAME: &'static str = "table_split";
    const MODULE: &'static str = module_path!();
}

impl Operation for TableSplit {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let table = table_files::read(inputs.one("table")?)?;
        let objective = table.spelling(self.objective.as_deref().or(table.names().last()).unwrap_or_default())?;
        let ignored = table.spellings(&self.ignore)?;
        let names: Vec<String> = table
            .names()
            .filter(|name| *name != objective)
            .map(str::to_owned)
            .filter(|name| !ignored.contains(name))
            .collect();
        let x = logged_matrix(&table, &names, &self.log)?;
        let y = table.numbers(objective)?.into_iter().map(|y| if self.maximize { -y } else { y }).collect();
        let seed = Seed::of([&self.problem]).child(self.seed);
        let split = Split::draw(&Observations::new(x, y)?, self.pool, self.test, seed)?;
        Ok(table_files::with_notes(
            split::write(&if self.as_is { split } else { split.standardised()? })?,
            table.notes(),
        ))
    }
}
