//! Scoring predictions on a test set.

use std::f64::consts::FRAC_2_SQRT_PI;

use calibo_base::{Error, Result, settings::require};
use ndarray::ArrayView2;

use crate::{
    numeric::{
        elementary::ln,
        improvement::mean_distances,
        normal::{self, LN_SQRT_TAU},
        simd::{dot, sum, vectorized},
        summary::{linspace, max, mean},
    },
    problem::Observations,
    surrogate::{Posterior, Predictive, check_quantiles},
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

    /// The levels at which [`Score::of_quantiles`] needs the quantiles: these, and those that give the shape.
    pub fn with_shape(&self) -> Vec<f64> {
        let mut all = [&self.probabilities[..], &Predictive::levels()].concat();
        all.sort_by(f64::total_cmp);
        all.dedup();
        all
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
pub struct Score {
    /// The size of the test set.
    pub points: usize,
    /// For each level p, the number of test points at or below their predicted quantile p.
    pub below: Vec<usize>,
    /// The mean of −½·ln(2πe·σ²).
    pub sharpness: f64,
    /// The mean log predictive density.
    pub log_density: f64,
    /// The root mean squared error of μ.
    pub rmse: f64,
    /// The mean continuous ranked probability score, in the objective's units (Gneiting and Raftery 2007). Lower is
    /// better. Unlike the log density, it stays moderate where σ is far too small.
    pub crps: f64,
    /// The median log predictive density, which a few points with a tiny σ cannot drag down.
    pub median_log_density: f64,
}

impl Score {
    /// A score that was stored earlier.
    pub fn from_parts(points: usize, below: Vec<usize>, scores: [f64; 5]) -> Self {
        let [sharpness, log_density, rmse, crps, median_log_density] = scores;
        Self { points, below, sharpness, log_density, rmse, crps, median_log_density }
    }

    /// The score of a method that predicts nothing. Every measure of it is NaN.
    pub fn none(levels: &Levels) -> Self {
        Self::from_parts(0, vec![0; levels.probabilities.len()], [f64::NAN; 5])
    }

    /// Scores a model on `test`, by its quantiles unless it is Gaussian.
    pub fn of_model(posterior: &dyn Posterior, test: &Observations, levels: &Levels) -> Result<Self> {
        if posterior.is_gaussian() {
            let prediction = posterior.predict(test.x())?;
            return Self::new(test.y(), &prediction.mean, &prediction.sd, levels);
        }
        Self::of_quantiles(test.y(), posterior.quantiles(test.x(), &levels.with_shape())?.view(), levels)
    }

    /// Scores predictives of any shape. `quantiles` has a row for each of `truth`, and a column for each of
    /// [`Levels::with_shape`].
    pub fn of_quantiles(truth: &[f64], quantiles: ArrayView2<f64>, levels: &Levels) -> Result<Self> {
        let all = levels.with_shape();
        check_quantiles(quantiles, (truth.len(), all.len()))?;
        if truth.is_empty() || !truth.iter().all(|y| y.is_finite()) {
            return Err(Error::input("the true values must be finite, and there must be at least one"));
        }
        let column = |level: &f64| all.partition_point(|other| other < level);
        let count = |level| truth.iter().zip(quantiles.column(column(level))).filter(|(y, own)| y <= own).count();
        let shape = Vec::from_iter(Predictive::levels().iter().map(column));
        let predictives = Vec::from_iter(quantiles.outer_iter().map(|row| Predictive::new(|index| row[shape[index]])));
        let pairs = || predictives.iter().zip(truth.iter().copied());
        let mut ln_densities = Vec::from_iter(pairs().map(|(predictive, y)| predictive.ln_density(y)));
        let moments = Predictive::moments(&predictives);
        Ok(Self {
            below: levels.probabilities.iter().map(count).collect(),
            log_density: mean(ln_densities.iter().copied()),
            crps: mean(pairs().map(|(predictive, y)| predictive.crps(y))),
            median_log_density: median(&mut ln_densities),
            ..Self::new(truth, &moments.mean, &moments.sd, levels)?
        })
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
        let mut misses = truth.to_vec();
        let [mut errors, mut ln_densities] = [(); 2].map(|()| vec![0.0; points]);
        let [ln_sds, squared_errors, squared_misses] = vectorized!(_simd => {
            for ((((miss, error), ln_sd), mean), sd) in misses.iter_mut().zip(&mut errors).zip(&mut ln_densities).zip(means).zip(sds) {
                *miss -= mean;
                *error = *miss / sd;
                *ln_sd = ln(sd.max(f64::MIN_POSITIVE));
            }
            let ln_sds = sum(&ln_densities);
            for (ln_density, &z) in ln_densities.iter_mut().zip(&errors) {
                *ln_density = normal::ln_pdf(z) - *ln_density;
            }
            [ln_sds, dot(&errors, &errors), dot(&misses, &misses)]
        });
        // The CRPS of N(μ, σ²) is σ·(E|Z − z| − 1/√π).
        let distances = mean_distances(&errors);
        let crps = vectorized!(_simd => dot(&distances, sds) - 0.5 * FRAC_2_SQRT_PI * sum(sds));
        let count = points as f64;
        let peak = -ln_sds / count - LN_SQRT_TAU;
        Ok(Self {
            points,
            below: levels.count_below(&errors),
            sharpness: peak - 0.5,
            log_density: peak - 0.5 * squared_errors / count,
            rmse: (squared_misses / count).sqrt(),
            crps: crps / count,
            median_log_density: median(&mut ln_densities),
        })
    }
}

/// The median of at least one value, found without sorting them all.
fn median(values: &mut [f64]) -> f64 {
    let is_even = values.len().is_multiple_of(2);
    let (lower, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if is_even { max(lower.iter().copied()).midpoint(middle) } else { middle }
}
