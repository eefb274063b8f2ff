//! The operation `pivot`.

use calibo_base::{
    Result,
    component::Component,
    table::{Table, Values, filter::groups},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// A long table made wide.
///
/// Ports: `tables`*.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pivot {
    /// The columns that identify a row of the wide table.
    rows: Vec<String>,
    /// The column to spread. Each of `values` gets a column `VALUE_LEVEL` for each level of this one.
    columns: String,
    values: Vec<String>,
}

impl Component for Pivot {
    const NAME: &'static str = "pivot";
    const MODULE: &'static str = module_path!();
}

impl Operation for Pivot {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("tables")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (long, notes) = table_files::gather(inputs, "tables", true)?;
        let names = long.texts(&self.columns)?;
        let mut wide = Table::default();
        for rows in groups(&long, &self.rows)? {
            let mut row = long.only(&self.rows)?.select(&rows[..1]);
            for (value, &source) in self.values.iter().flat_map(|value| rows.iter().map(move |source| (value, source)))
            {
                row = row.with(
                    &format!("{value}_{}", names[source]),
                    Values::Texts(vec![long.column(value)?.text(source)]),
                )?;
            }
            wide.append(&row);
        }
        table_files::pass_on(&wide, &notes)
    }
}
