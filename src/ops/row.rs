//! `row`: a table of one row, written out in the TOML.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::formats::tables;
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    table::{Table, Values},
};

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
        tables::write_csv(&Table::new(self.cells.iter().map(|(name, cell)| (name, Values::Texts(vec![text(cell)]))))?)
    }
}
