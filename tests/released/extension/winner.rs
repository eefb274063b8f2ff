//! An operation: the row of a table with the lowest value in a column.

use calibo::{
    Component, Result,
    pipeline::{Artifact, Inputs, Operation, Port, read_table, write_csv},
    table::{Table, Values},
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Winner {
    column: String,
}

impl Component for Winner {
    const NAME: &'static str = "winner";
    const MODULE: &'static str = module_path!();
    const SOURCES: &'static [&'static str] = &[include_str!("winner.rs")];
}

impl Operation for Winner {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let table = read_table(inputs.one("table")?)?;
        let values = table.numbers(&self.column)?;
        let best = (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut columns = Vec::new();
        for name in table.names() {
            let cells = table.texts(name)?;
            columns.push((name, Values::Texts(best.iter().map(|&row| cells[row].clone()).collect())));
        }
        write_csv(&Table::new(columns)?)
    }
}
