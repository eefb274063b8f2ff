//! `pivot`: a long table made wide.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formats::tables;
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    table::{Table, Values, filter::groups},
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pivot {
    /// The columns that make a row.
    rows: Vec<String>,
    /// The column whose values make columns, named `VALUE_ITS-VALUE`.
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
        let (long, notes) = tables::gather(inputs, "tables", true)?;
        let (names, mut wide) = (long.texts(&self.columns)?, Table::default());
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
        tables::pass_on(&wide, &notes)
    }
}
