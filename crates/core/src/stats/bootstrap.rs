//! A statistic of runs, with its 95% percentile interval.

use calibo_base::{Result, table::Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{resample::Resampler, statistic::Statistic};
use crate::numeric::{
    Seed,
    summary::{mean_and_sd, quantiles},
};

const DRAWS: usize = 2000;

/// How the runs are resampled.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bootstrap {
    /// Runs that agree in these columns are drawn together.
    pub over: Vec<String>,
    /// Runs are resampled separately within each combination of these columns.
    #[serde(default)]
    pub within: Vec<String>,
    /// Each combination of these columns has the same weight in a mean, however many runs it has.
    #[serde(default)]
    pub balance: Vec<String>,
    /// No interval is given if a stratum has fewer groups of runs than this.
    pub least: usize,
}

/// A statistic with its uncertainty.
pub struct Estimate {
    /// The statistic of all the runs.
    pub value: f64,
    /// Its interval, if there are enough units for one.
    pub interval: Option<[f64; 2]>,
    /// The SD over the samples. It is NaN where there is no interval.
    pub sd: f64,
    /// The number of units to draw from in the smallest stratum.
    pub units: usize,
}

impl Bootstrap {
    /// The rows of `runs` that an estimate rests on.
    pub fn rows(&self, runs: &Table, statistic: &Statistic) -> Result<Vec<usize>> {
        statistic.paired(runs, &[&self.over[..], &self.within, &self.balance].concat())
    }

    /// Estimates a statistic of `runs`.
    pub fn estimate(&self, runs: &Table, statistic: &Statistic) -> Result<Estimate> {
        let runs = runs.select(&self.rows(runs, statistic)?);
        let estimator = statistic.estimator(&runs, &self.balance)?;
        let resampler = Resampler::new(&runs, &self.over, &self.within)?;
        let units = resampler.fewest_units();
        let mut rng = Seed::of(["bootstrap"]).rng();
        let draws = if units >= self.least.max(2) { DRAWS } else { 0 };
        let values: Vec<f64> =
            (0..draws).map(|_| estimator(&resampler.draw(false, &mut rng))).filter(|value| !value.is_nan()).collect();
        // There is no interval if the statistic is undefined in more than 5% of the samples.
        let is_defined = 100 * values.len() >= 95 * DRAWS;
        let sd = if is_defined { mean_and_sd(values.iter().copied()).1 } else { f64::NAN };
        let interval = is_defined.then(|| quantiles(values, [0.025, 0.975]));
        Ok(Estimate { value: estimator(&vec![1.0; runs.rows()]), interval, sd, units })
    }
}
