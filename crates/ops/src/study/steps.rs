//! The operation `steps`.

use calibo_base::{
    Result,
    component::Component,
    table::{Table, Values},
};
use calibo_core::{calibration::Curve, search::Record};
use calibo_engine::operation::{Artifact, Input, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trace;
pub use super::trace::RECORDS;
use crate::table_files::{self, Format};

/// A row of coordinates and scores for each step of each run.
///
/// Ports: `traces`*.
///
/// Files: `table.csv` or `table.parquet`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Steps {
    #[serde(default)]
    format: Format,
}

impl Component for Steps {
    const NAME: &'static str = "steps";
    const MODULE: &'static str = module_path!();
}

impl Operation for Steps {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("traces")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut all = Table::default();
        for input in inputs.many("traces") {
            all.append(&with_coordinates(input)?);
        }
        table_files::write(&all, self.format)
    }
}

/// The steps of one run, each with the run's coordinates.
pub fn with_coordinates(input: &dyn Input) -> Result<Table> {
    let steps = of_trace(input)?;
    let own = steps
        .columns()
        .filter(|(name, _)| !name.starts_with("below_"))
        .map(|(name, cells)| (name.to_owned(), cells.clone()));
    Table::new(table_files::coordinate_columns(input.coordinates(), steps.rows()).chain(own))
}

/// A trace's records, with the number and the calibration error of each step.
pub fn of_trace(input: &dyn Input) -> Result<Table> {
    let (trace, _) = trace::read(input)?;
    let error = |record: &Record| Curve::new(&record.score, &trace.levels).mse();
    let steps = (trace::first_step(&trace) as i64..).take(trace.records.len());
    let added = [
        ("step", Values::Integers(steps.collect())),
        ("calibration_mse", Values::Numbers(trace.records.iter().map(error).collect())),
    ];
    let records = table_files::read(input)?;
    Table::new(added.into_iter().chain(records.columns().map(|(name, cells)| (name, cells.clone()))))
}
