//! The operation `metrics`.

use std::{collections::BTreeMap, sync::Arc};

use calibo_base::{
    Error, Result,
    component::{Component, Registry, Selected},
    settings::{canonical, require},
    table::{Table, Values},
};
use calibo_core::{numeric::summary::mean, search::Metrics};
use calibo_engine::operation::{Artifact, Input, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{metric::Metric, trace};
use crate::table_files::{self, Format};

/// A row of coordinates and metrics for each trace.
///
/// Ports: `traces`*.
///
/// Files: `table.parquet`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GatherMetrics {
    /// One weight for each calibration level. By default they are equal and sum to 1.
    ece_weights: Option<Vec<f64>>,
    /// Further columns, each with the Python function that scores a run's stored predictions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    added: BTreeMap<String, Value>,
}

impl Component for GatherMetrics {
    const NAME: &'static str = "metrics";
    const MODULE: &'static str = module_path!();
}

impl GatherMetrics {
    pub fn select(mut self, registry: &Arc<Registry<dyn Metric>>) -> Result<Selected<dyn Operation>> {
        let (mut code, mut missing) = (Vec::new(), None);
        for (name, choice) in &mut self.added {
            let located = |error: Error| error.under(name).under("added");
            let chosen = registry.select(choice).map_err(located)?;
            *choice = chosen.settings;
            code.extend(chosen.code);
            missing = missing.or(chosen.missing.map(located));
        }
        let settings = canonical(&self)?;
        let run = Run { settings: self, registry: registry.clone() };
        Ok(Selected::<dyn Operation>::new(settings, Box::new(run)).reaching(code).lacking(missing))
    }
}

struct Run {
    settings: GatherMetrics,
    registry: Arc<Registry<dyn Metric>>,
}

/// Each metric's mean over the steps whose predictions the run has kept.
fn added_metrics<'a>(input: &dyn Input, metrics: &[(&'a str, Box<dyn Metric>)]) -> Result<Vec<(&'a str, f64)>> {
    let steps = if metrics.is_empty() { Vec::new() } else { trace::read_predictions(input)? };
    let averaged = |(name, metric): &(&'a str, Box<dyn Metric>)| {
        let values = steps.iter().map(|[y, mean, sd]| metric.of(y, mean, sd)).collect::<Result<Vec<_>>>()?;
        Ok((*name, mean(values)))
    };
    metrics.iter().map(averaged).collect()
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("traces")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let GatherMetrics { ece_weights, added } = &self.settings;
        let added = added.iter().map(|(name, choice)| Ok((name.as_str(), self.registry.select(choice)?.component)));
        let added = added.collect::<Result<Vec<_>>>()?;
        let mut runs = Table::default();
        for input in inputs.many("traces") {
            let (trace, dim) = trace::read(input)?;
            let fits = ece_weights.as_ref().is_none_or(|weights| weights.len() == trace.levels.probabilities().len());
            require("ece_weights", fits, "hold one weight per calibration level")?;
            // The first record comes before runs can drift apart, so platforms can be compared on it.
            let first =
                trace.records.iter().take(1).flat_map(|record| {
                    [("first_sharpness", record.score.sharpness), ("first_rmse", record.score.rmse)]
                });
            let metrics = Metrics::new(&trace, ece_weights.as_deref()).named().into_iter().chain(first);
            let metrics = metrics.map(|(name, value)| (name as &str, value)).chain(added_metrics(input, &added)?);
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
