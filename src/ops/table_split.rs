//! `table_split`: a standardised pool and test set from the rows of a table.

use serde::{Deserialize, Serialize};

use super::formats::{split, tables};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::{Error, Result},
    numeric::Seed,
    problem::{Observations, Split},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableSplit {
    /// With `seed`, it decides which rows are drawn.
    problem: String,
    seed: u64,
    pool: usize,
    test: usize,
    maximize: bool,
    /// By default, the last column.
    objective: Option<String>,
    /// Columns that are not inputs.
    #[serde(default)]
    ignore: Vec<String>,
    /// Inputs whose logarithm the surrogate sees.
    #[serde(default)]
    log: Vec<String>,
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
        let table = tables::read(inputs.one("table")?)?;
        let objective = self.objective.as_deref().or(table.names().last()).unwrap_or_default();
        self.ignore.iter().chain(&self.log).try_for_each(|name| table.column(name).map(drop))?;
        let names: Vec<String> = table
            .names()
            .filter(|name| *name != objective)
            .map(str::to_owned)
            .filter(|name| !self.ignore.contains(name))
            .collect();
        let mut x = table.matrix(&names)?;
        for (name, mut column) in names.iter().zip(x.columns_mut()).filter(|(name, _)| self.log.contains(name)) {
            if let Some(row) = column.iter().position(|&value| value <= 0.0) {
                let error = Error::input(format!("`{name}` is not above zero, so it has no logarithm"));
                return Err(table.blame(error.hint("take the column out of `log`"), Some(row)));
            }
            column.mapv_inplace(libm::log);
        }
        let y = table.numbers(objective)?.into_iter().map(|y| if self.maximize { -y } else { y }).collect();
        let seed = Seed::of([&self.problem]).child(self.seed);
        split::write(&Split::draw(&Observations::new(x, y)?, self.pool, self.test, seed)?.standardised()?)
    }
}
