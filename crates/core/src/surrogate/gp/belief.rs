//! The GP on a finite set of points, kept up to date by one rank-one update per measurement.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use calibo_base::{Result, settings::positive};
use fearless_simd::{Simd, SimdBase, f64x8};

use super::{Hyperparameters, path::PriorPath};
use crate::numeric::{
    Points, Rng, normal,
    simd::{PANEL, Tile, vectorized},
};

/// At most 256 MB of covariances are cached between calls. The rest are computed again.
const MAX_KEPT: usize = 32_000_000;
const ROWS_AT_ONCE: usize = 8 * PANEL;
/// The least noise, as a share of the prior variance. Without it, measuring a point exactly twice would divide by zero.
const MIN_NOISE: f64 = 1e-8;

/// Means and covariances of the function at given points.
///
/// A measurement lowers the variances as soon as it is planned, since they don't depend on its
/// result. That is all that a batch needs.
#[derive(Debug)]
pub struct Belief {
    hyper: Hyperparameters,
    points: Points,
    mean: Vec<f64>,
    variance: Vec<f64>,
    measurements: Vec<Measurement>,
    revealed: usize,
    /// V, by blocks of eight points and then by measurement. The covariance is the prior covariance minus VᵀV.
    factors: Vec<Vec<[f64; 8]>>,
    kept: Mutex<Kept>,
    most_kept: usize,
}

#[derive(Debug)]
struct Measurement {
    point: usize,
    noise_sd: f64,
    /// The SD of its result, given the measurements before it.
    sd: f64,
}

/// Cached rows of the covariance, and the number of measurements that they account for.
#[derive(Debug, Default)]
struct Kept {
    measurements: usize,
    rows: HashMap<usize, Vec<f64>>,
}

impl Belief {
    /// The prior at `points`.
    pub fn new(hyper: Hyperparameters, points: &Points) -> Result<Self> {
        hyper.check(points.dim())?;
        positive("outputscale", hyper.outputscale)?;
        Ok(Self {
            mean: vec![hyper.mean; points.count()],
            variance: vec![hyper.outputscale; points.count()],
            factors: vec![Vec::new(); points.count().div_ceil(8)],
            measurements: Vec::new(),
            revealed: 0,
            kept: Mutex::default(),
            most_kept: MAX_KEPT,
            hyper,
            points: points.clone(),
        })
    }

    /// The prior.
    pub fn prior(&self) -> &Hyperparameters {
        &self.hyper
    }

    /// μ at each point.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// σ² of the function at each point.
    pub fn variance(&self) -> &[f64] {
        &self.variance
    }

    /// σ of the function at `point`, above zero.
    pub fn sd(&self, point: usize) -> f64 {
        self.variance[point].max(1e-16 * self.hyper.outputscale).sqrt()
    }

    /// The variance of a measurement's result: σ² at `point`, plus the prior's noise, plus `noise_variance`.
    pub fn result_variance(&self, point: usize, noise_variance: f64) -> f64 {
        self.variance[point] + self.whole_noise(noise_variance)
    }

    fn whole_noise(&self, noise_variance: f64) -> f64 {
        (self.hyper.noise_variance + noise_variance).max(MIN_NOISE * self.hyper.outputscale)
    }

    fn factor(&self, point: usize) -> impl Iterator<Item = f64> {
        self.factors[point / 8].iter().map(move |lanes| lanes[point % 8])
    }

    /// Lowers the variances by a measurement whose result is still to come.
    pub(crate) fn plan(&mut self, point: usize, noise_variance: f64) {
        let sd = self.result_variance(point, noise_variance).sqrt();
        let mut row = self.prior_row(point);
        self.catch_up(&[point], std::slice::from_mut(&mut row), 0);
        row.iter_mut().for_each(|covariance| *covariance /= sd);
        self.variance.iter_mut().zip(&row).for_each(|(variance, v)| *variance = (*variance - v * v).max(0.0));
        self.factors.iter_mut().zip(row.as_chunks().0).for_each(|(block, &lanes)| block.push(lanes));
        self.measurements.push(Measurement { point, noise_sd: self.whole_noise(noise_variance).sqrt(), sd });
    }

    /// Updates the means with the result of the earliest measurement that is still pending.
    pub(crate) fn reveal(&mut self, result: f64) {
        let Measurement { point, sd, .. } = self.measurements[self.revealed];
        let surprise = (result - self.mean[point]) / sd;
        for (means, block) in self.mean.chunks_mut(8).zip(&self.factors) {
            means.iter_mut().zip(block[self.revealed]).for_each(|(mean, v)| *mean += v * surprise);
        }
        self.revealed += 1;
    }

    /// Calls `visit` with each of `points`, in order, and its covariances with all points. Memory stays bounded,
    /// and a row that is cached from the last call costs only one pass per new measurement.
    pub fn covariances(&self, points: &[usize], mut visit: impl FnMut(usize, &[f64])) {
        let Kept { measurements, mut rows } = std::mem::take(&mut *self.kept());
        let count = self.points.count();
        rows = points.iter().filter_map(|point| rows.remove_entry(point)).collect();
        for group in points.chunks(ROWS_AT_ONCE) {
            let (old, new): (Vec<usize>, Vec<usize>) = group.iter().partition(|point| rows.contains_key(point));
            for (points, done) in [(&old, measurements), (&new, 0)] {
                let start = |point: &usize| rows.remove(point).unwrap_or_else(|| self.prior_row(*point));
                let mut current: Vec<Vec<f64>> = points.iter().map(start).collect();
                self.catch_up(points, &mut current, done);
                rows.extend(points.iter().copied().zip(current));
            }
            group.iter().for_each(|point| visit(*point, &rows[point][..count]));
            if rows.len() * count > self.most_kept {
                new.iter().for_each(|point| drop(rows.remove(point)));
            }
        }
        *self.kept() = Kept { measurements: self.measurements.len(), rows };
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The covariance of two points.
    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        let mut prior = [self.squared_distance(a, b)];
        vectorized!(simd => self.hyper.kernel.apply(simd, self.hyper.outputscale, &mut prior));
        self.factor(a).zip(self.factor(b)).fold(prior[0], |sum, (a, b)| sum - a * b)
    }

    /// The squared distance between two points, measured in lengthscales.
    pub(crate) fn squared_distance(&self, a: usize, b: usize) -> f64 {
        let x = self.points.rows();
        let legs = (0..x.ncols()).map(|input| (x[[a, input]] - x[[b, input]]) / self.hyper.lengthscale(input));
        legs.map(|leg| leg * leg).sum()
    }

    /// Draws one function at every point: a path of the prior, updated by Matheron's rule (Wilson et al. 2020).
    pub fn draw(&self, rng: &mut Rng) -> Vec<f64> {
        let mut values = PriorPath::draw(&self.hyper, self.points.dim(), rng).at(&self.points);
        values.iter_mut().for_each(|value| *value -= self.hyper.mean);
        let mut surprises = Vec::with_capacity(self.measurements.len());
        for &Measurement { point, noise_sd, sd } in &self.measurements {
            let expected: f64 = self.factor(point).zip(&surprises).map(|(v, surprise)| v * surprise).sum();
            surprises.push((values[point] + noise_sd * normal::draw(rng) - expected) / sd);
        }
        for (values, block) in values.chunks_mut(8).zip(&self.factors) {
            let mut shifts = [0.0; 8];
            for (lanes, surprise) in block.iter().zip(&surprises) {
                shifts.iter_mut().zip(lanes).for_each(|(shift, v)| *shift += v * surprise);
            }
            values.iter_mut().zip(shifts).for_each(|(value, shift)| *value -= shift);
        }
        values.iter().zip(&self.mean).map(|(value, mean)| value + mean).collect()
    }

    /// The prior covariances of `point` with all points, padded to whole blocks.
    fn prior_row(&self, point: usize) -> Vec<f64> {
        let mut row = vec![0.0; 8 * self.factors.len()];
        vectorized!(simd => {
            for input in 0..self.points.dim() {
                let x = self.points.column(input);
                let scale = self.hyper.lengthscale(input).recip();
                for (sum, other) in row.iter_mut().zip(x) {
                    let leg = (other - x[point]) * scale;
                    *sum = leg.mul_add(leg, *sum);
                }
            }
            self.hyper.kernel.apply(simd, self.hyper.outputscale, &mut row);
        });
        row
    }

    /// Updates the covariance rows of `points` for the measurements after the first `done`.
    fn catch_up(&self, points: &[usize], rows: &mut [Vec<f64>], done: usize) {
        let panel = |points: &[usize]| {
            let mut weights = vec![[0.0; PANEL]; self.measurements.len() - done];
            for (lane, &point) in points.iter().enumerate() {
                weights.iter_mut().zip(self.factor(point).skip(done)).for_each(|(weights, v)| weights[lane] = -v);
            }
            weights
        };
        let panels: Vec<Vec<[f64; PANEL]>> = points.chunks(PANEL).map(panel).collect();
        if !points.is_empty() {
            vectorized!(simd => add_products(simd, &self.factors, done, &panels, rows));
        }
    }
}

#[inline(always)]
fn add_products<S: Simd>(
    simd: S,
    factors: &[Vec<[f64; 8]>],
    done: usize,
    panels: &[Vec<[f64; PANEL]>],
    rows: &mut [Vec<f64>],
) {
    let zero = f64x8::splat(simd, 0.0);
    let mut inputs = vec![[zero]; panels[0].len()];
    for (block, factors) in factors.iter().enumerate() {
        for (input, lanes) in inputs.iter_mut().zip(&factors[done..]) {
            *input = [f64x8::from_slice(simd, lanes)];
        }
        for (rows, weights) in rows.chunks_mut(PANEL).zip(panels) {
            let mut sums = Tile([[zero]; PANEL]);
            for ([sum], row) in sums.0.iter_mut().zip(rows.iter()) {
                *sum = f64x8::from_slice(simd, &row[8 * block..][..8]);
            }
            sums.add_all(simd, weights, &inputs);
            for ([sum], row) in sums.0.iter().zip(rows) {
                row[8 * block..][..8].copy_from_slice(sum.as_slice());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::{Belief, Hyperparameters, Points};
    use crate::surrogate::gp::Kernel;

    #[test]
    fn rows_that_are_not_kept_have_the_same_bits() {
        let points = Points::new(Array2::from_shape_fn((203, 2), |(i, j)| ((i * (j + 2)) as f64).sin()));
        let rows = |most_kept: usize| {
            let prior = Hyperparameters::new(Kernel::Matern52, vec![0.4]);
            let mut belief = Belief { most_kept, ..Belief::new(prior, &points).unwrap() };
            let mut seen = Vec::new();
            for step in 0..6 {
                belief.plan(31 * step, 0.01);
                belief.covariances(&Vec::from_iter(step..190 + step), |_, row| seen.extend_from_slice(row));
                assert!(belief.kept().rows.len() * 203 <= most_kept);
            }
            seen
        };
        assert!(rows(0) == rows(usize::MAX) && rows(0) == rows(100 * 203));
    }
}
