//! The operation `row`.

use std::collections::BTreeMap;

use calibo_base::{
    Result,
    component::Component,
    table::{Table, Values},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::table_files;

/// A table of one row, written out in the TOML.
///
/// Ports: none.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Row {
    cells: BTreeMap<String, Value>,
}

impl Component for Row {
    const NAME: &'static str = "row";
    const MODULE: &'static str = module_path!();
}

impl Operation for Row {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
        table_files::write_csv(&Table::new(
            self.cells.iter().map(|(name, cell)| (name, Values::Texts(vec![text(cell)]))),
        )?)
    }
}
