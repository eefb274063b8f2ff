//! Summary metrics of a run.

use serde::Serialize;

use super::{Record, Trace};
use crate::{calibration::Curve, numeric::summary::mean};

/// A run's regret, and its model's scores averaged over the records.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Metrics {
    /// The last regret.
    pub instant_regret: f64,
    /// The sum of all regrets.
    pub total_regret: f64,
    /// See [`Curve::mse`].
    pub calibration_mse: f64,
    /// See [`Curve::ece`].
    pub ece: f64,
    /// See [`Curve::mean_absolute_gap`].
    pub mean_absolute_gap: f64,
    /// See [`Curve::miscalibration_area`].
    pub miscalibration_area: f64,
    /// The mean of −½·ln(2πe·σ²).
    pub sharpness: f64,
    /// The mean log predictive density.
    pub log_density: f64,
    /// The root mean squared error.
    pub rmse: f64,
    /// The continuous ranked probability score.
    pub crps: f64,
    /// The median log predictive density over the test set.
    pub median_log_density: f64,
}

impl Metrics {
    /// Sums up `trace`. The ECE takes one weight per level, by default all equal and summing to 1.
    pub fn new(trace: &Trace, ece_weights: Option<&[f64]>) -> Self {
        let curves: Vec<Curve> = trace.records.iter().map(|record| Curve::new(&record.score, &trace.levels)).collect();
        let over_curves = |error: &dyn Fn(&Curve) -> f64| mean(curves.iter().map(error));
        let over_records = |value: fn(&Record) -> f64| mean(trace.records.iter().map(value));
        Self {
            instant_regret: trace.records.last().map_or(f64::NAN, |record| record.regret),
            total_regret: trace.records.iter().map(|record| record.regret).sum(),
            calibration_mse: over_curves(&Curve::mse),
            ece: over_curves(&|curve| ece_weights.map_or_else(|| curve.mse(), |weights| curve.ece(weights))),
            mean_absolute_gap: over_curves(&Curve::mean_absolute_gap),
            miscalibration_area: over_curves(&Curve::miscalibration_area),
            sharpness: over_records(|record| record.score.sharpness),
            log_density: over_records(|record| record.score.log_density),
            rmse: over_records(|record| record.score.rmse),
            crps: over_records(|record| record.score.crps),
            median_log_density: over_records(|record| record.score.median_log_density),
        }
    }

    /// Each metric with its name.
    pub fn named(&self) -> [(&'static str, f64); 11] {
        [
            ("instant_regret", self.instant_regret),
            ("total_regret", self.total_regret),
            ("calibration_mse", self.calibration_mse),
            ("ece", self.ece),
            ("mean_absolute_gap", self.mean_absolute_gap),
            ("miscalibration_area", self.miscalibration_area),
            ("sharpness", self.sharpness),
            ("log_density", self.log_density),
            ("rmse", self.rmse),
            ("crps", self.crps),
            ("median_log_density", self.median_log_density),
        ]
    }
}
