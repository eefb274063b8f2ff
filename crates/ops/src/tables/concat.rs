//! The operation `concat`.

use calibo_base::{
    Result,
    component::Component,
    table::{Table, filter::Filter},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_table::frame;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files::{self, Format};

/// Tables, one under the other.
///
/// Ports: `tables`*.
///
/// Files: `table.csv` or `table.parquet`.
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
    /// The rows that it keeps. By default it keeps all.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    only: Option<Filter>,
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

    fn rows_behind(&self, inputs: &Inputs, rows: &[usize]) -> Result<Option<Vec<usize>>> {
        let kept = self.kept(&table_files::gather(inputs, "tables", self.coordinates)?.0)?;
        Ok(Some(rows.iter().map(|&row| kept[row]).collect()))
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (whole, notes) = table_files::gather(inputs, "tables", self.coordinates)?;
        let whole = if self.sorted || self.only.is_some() { whole.select(&self.kept(&whole)?) } else { whole };
        Ok(table_files::with_notes(table_files::write(&whole, self.format)?, &notes))
    }
}

impl Concat {
    /// The rows of the stacked tables that it keeps, in order.
    fn kept(&self, whole: &Table) -> Result<Vec<usize>> {
        let passing = self.only.clone().unwrap_or_default().rows(whole)?;
        if !self.sorted {
            return Ok(passing);
        }
        Ok(frame::order(whole)?.into_iter().filter(|row| passing.binary_search(row).is_ok()).collect())
    }
}
