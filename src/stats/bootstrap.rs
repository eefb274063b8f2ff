//! A statistic of runs, with its 95% percentile interval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{resample::Resampler, statistic::Statistic};
use crate::{
    error::Result,
    numeric::{Seed, summary::quantiles},
    table::Table,
};

const DRAWS: usize = 2000;

/// What is drawn anew.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bootstrap {
    /// Runs that agree in these columns are drawn together.
    pub over: Vec<String>,
    /// They are drawn within each combination of these.
    #[serde(default)]
    pub within: Vec<String>,
    /// Each combination of these weighs the same in a mean, however many runs it has.
    #[serde(default)]
    pub balance: Vec<String>,
    /// With fewer to draw from than this, there is no interval.
    pub least: usize,
}

pub(crate) struct Estimate {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    /// How many there were to draw from, in the smallest stratum.
    pub units: usize,
}

impl Bootstrap {
    pub fn estimate(&self, runs: &Table, statistic: &Statistic) -> Result<Estimate> {
        let runs = statistic.paired(runs, &[&self.over[..], &self.within, &self.balance].concat())?;
        let (estimator, resampler) =
            (statistic.estimator(&runs, &self.balance)?, Resampler::new(&runs, &self.over, &self.within)?);
        let (units, mut rng) = (resampler.fewest_units(), Seed::of(["bootstrap"]).rng());
        let draws = if units >= self.least.max(2) { DRAWS } else { 0 };
        let values: Vec<f64> =
            (0..draws).map(|_| estimator(&resampler.draw(false, &mut rng))).filter(|value| !value.is_nan()).collect();
        // A statistic that many samples leave undefined has no interval to speak of.
        let interval = (100 * values.len() >= 95 * DRAWS).then(|| quantiles(values, [0.025, 0.975]));
        Ok(Estimate { value: estimator(&vec![1.0; runs.rows()]), interval, units })
    }
}
