//! Scoring Gaussian predictions on a test set.

use calibo_base::{Error, Result, settings::require};

use crate::numeric::{
    elementary::ln,
    normal::{self, LN_SQRT_TAU},
    simd::vectorized,
    summary::{linspace, mean},
};

/// The probabilities p at which a calibration curve is read.
#[derive(Debug, Clone, PartialEq)]
pub struct Levels {
    probabilities: Vec<f64>,
    quantiles: Vec<f64>,
}

impl Levels {
    /// Increasing probabilities, strictly between 0 and 1.
    pub fn new(probabilities: Vec<f64>) -> Result<Self> {
        let bounded = [&[0.0], &probabilities[..], &[1.0]].concat();
        let is_valid = probabilities.len() > 1 && bounded.is_sorted_by(|a, b| a < b);
        require("levels", is_valid, "be two or more increasing probabilities between 0 and 1")?;
        Ok(Self::unchecked(probabilities))
    }

    fn unchecked(probabilities: Vec<f64>) -> Self {
        Self { quantiles: probabilities.iter().map(|&p| normal::quantile(p)).collect(), probabilities }
    }

    /// Each p.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// Each Φ⁻¹(p).
    pub(super) fn quantiles(&self) -> &[f64] {
        &self.quantiles
    }

    /// For each p, how many of the standardised errors are at most Φ⁻¹(p).
    pub(super) fn count_below(&self, errors: &[f64]) -> Vec<usize> {
        let mut counts = vec![0; self.quantiles.len()];
        vectorized!(_simd => for (count, &quantile) in counts.iter_mut().zip(&self.quantiles) {
            for &z in errors {
                *count += usize::from(z <= quantile);
            }
        });
        counts
    }
}

/// The paper's 20 even levels from 0.001 to 0.999.
impl Default for Levels {
    fn default() -> Self {
        Self::unchecked(linspace(0.001, 0.999, 20))
    }
}

/// One model's scores on one test set.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The size of the test set.
    pub points: usize,
    /// For each level p, the number of test points with y ≤ μ + σ·Φ⁻¹(p).
    pub below: Vec<usize>,
    /// The mean of −½·ln(2πe·σ²).
    pub sharpness: f64,
    /// The mean log predictive density.
    pub log_density: f64,
    /// The root mean squared error of μ.
    pub rmse: f64,
}

impl Score {
    /// A score that was stored earlier.
    #[doc(hidden)]
    pub fn from_parts(points: usize, below: Vec<usize>, [sharpness, log_density, rmse]: [f64; 3]) -> Self {
        Self { points, below, sharpness, log_density, rmse }
    }

    /// Scores the predictions N(`means`, `sds`²) of `truth`.
    pub fn new(truth: &[f64], means: &[f64], sds: &[f64], levels: &Levels) -> Result<Self> {
        let points = truth.len();
        if points == 0 || means.len() != points || sds.len() != points {
            return Err(Error::failure(format!(
                "{} means and {} SDs cannot score {points} test points",
                means.len(),
                sds.len()
            )));
        }
        if let Some(i) = (0..points).find(|&i| !(means[i].is_finite() && sds[i].is_finite() && sds[i] > 0.0)) {
            return Err(Error::failure(format!(
                "test point {} has the predicted mean {} and SD {}",
                i + 1,
                means[i],
                sds[i]
            ))
            .hint("standardise the inputs and the objective, or lower the learning rate"));
        }
        let misses = || truth.iter().zip(means).map(|(y, mean)| y - mean);
        let errors: Vec<f64> = misses().zip(sds).map(|(miss, sd)| miss / sd).collect();
        let mut logs = sds.to_vec();
        vectorized!(_simd => for sd in &mut logs {
            *sd = ln(sd.max(f64::MIN_POSITIVE));
        });
        let peak = -mean(logs) - LN_SQRT_TAU;
        Ok(Self {
            points,
            below: levels.count_below(&errors),
            sharpness: peak - 0.5,
            log_density: peak - 0.5 * mean(errors.iter().map(|z| z * z)),
            rmse: mean(misses().map(|miss| miss * miss)).sqrt(),
        })
    }
}
