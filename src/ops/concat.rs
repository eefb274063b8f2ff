//! `concat`: tables, one under the other.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formats::tables::{self, Format};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    table::{Table, Values},
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Concat {
    #[serde(default)]
    format: Format,
    /// Whether each table's axes become columns, unless it has them already.
    #[serde(default)]
    coordinates: bool,
    /// Whether the rows are sorted by the columns, from the left, and so don't depend on how the tables divide them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    sorted: bool,
}

impl Component for Concat {
    const NAME: &'static str = "concat";
    const MODULE: &'static str = module_path!();
}

impl Operation for Concat {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("tables")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (whole, notes) = tables::gather(inputs, "tables", self.coordinates)?;
        let whole = if self.sorted { sorted(&whole) } else { whole };
        Ok(tables::with_notes(tables::write(&whole, self.format)?, &notes))
    }
}

fn sorted(table: &Table) -> Table {
    let compare = |values: &Values, a: usize, b: usize| match values {
        Values::Numbers(cells) => cells[a].total_cmp(&cells[b]),
        Values::Integers(cells) => cells[a].cmp(&cells[b]),
        Values::Texts(cells) => cells[a].cmp(&cells[b]),
    };
    let mut rows = Vec::from_iter(0..table.rows());
    rows.sort_by(|&a, &b| {
        table.columns().fold(Ordering::Equal, |order, (_, values)| order.then_with(|| compare(values, a, b)))
    });
    table.select(&rows)
}
