//! `metrics`: a row of coordinates and metrics for each trace.

use calibo_base::{
    Result,
    component::Component,
    settings::require,
    table::{Table, Values},
};
use calibo_core::search::Metrics;
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trace;
use crate::table_files::{self, Format};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GatherMetrics {
    /// One weight for each calibration level. By default they are equal and sum to 1.
    ece_weights: Option<Vec<f64>>,
}

impl Component for GatherMetrics {
    const NAME: &'static str = "metrics";
    const MODULE: &'static str = module_path!();
}

impl Operation for GatherMetrics {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("traces")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut runs = Table::default();
        for input in inputs.many("traces") {
            let (trace, dim) = trace::read(input)?;
            let fits =
                self.ece_weights.as_ref().is_none_or(|weights| weights.len() == trace.levels.probabilities().len());
            require("ece_weights", fits, "hold one weight per calibration level")?;
            // The first record comes before runs can drift apart, so platforms can be compared on it.
            let first =
                trace.records.iter().take(1).flat_map(|record| {
                    [("first_sharpness", record.score.sharpness), ("first_rmse", record.score.rmse)]
                });
            let metrics = Metrics::new(&trace, self.ece_weights.as_deref()).named().into_iter().chain(first);
            let dim = input
                .coordinates()
                .get("dim")
                .is_none()
                .then(|| ("dim".to_owned(), Values::Integers(vec![dim as i64])));
            let metrics = metrics.map(|(name, value)| (name.to_owned(), Values::Numbers(vec![value])));
            runs.append(&Table::new(
                table_files::coordinate_columns(input.coordinates(), 1).chain(dim).chain(metrics),
            )?);
        }
        table_files::write(&runs, Format::Parquet)
    }
}
