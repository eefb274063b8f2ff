//! The marginal likelihood and its gradient (Rasmussen and Williams 2006, eqs. 5.8 and 5.9).

use super::Hyperparameters;
use crate::{
    numeric::{
        cholesky::InverseFactor,
        normal::LN_SQRT_TAU,
        simd::{dot, vectorized},
    },
    problem::Observations,
};

/// Observations, with the squared differences between their points worked out once.
pub(super) struct Likelihood<'a> {
    data: &'a Observations,
    /// One list per lengthscale.
    squared_differences: Vec<Vec<f64>>,
}

/// The covariance of the observations under some hyperparameters.
pub(super) struct Factored {
    squared_distances: Vec<f64>,
    covariances: Vec<f64>,
    residuals: Vec<f64>,
    pub factor: InverseFactor,
    /// α = K⁻¹·(y − mean).
    pub alpha: Vec<f64>,
}

/// Derivatives of the negative log likelihood.
pub(super) struct Slopes {
    pub lengthscales: Vec<f64>,
    pub outputscale: f64,
    pub mean: f64,
    pub noise_variance: f64,
}

impl Factored {
    /// Factors the covariance for one set of hyperparameters, holding one lengthscale's differences at a time.
    pub fn once(data: &Observations, hyper: &Hyperparameters) -> Option<Self> {
        let count = hyper.lengthscales.len();
        Self::new(data, hyper, (0..count).map(|lengthscale| squared_differences(data, lengthscale, count)))
    }

    fn new(
        data: &Observations,
        hyper: &Hyperparameters,
        differences: impl Iterator<Item: AsRef<[f64]>>,
    ) -> Option<Self> {
        let mut squared_distances = vec![0.0; data.count() * (data.count() + 1) / 2];
        for (differences, lengthscale) in differences.zip(&hyper.lengthscales) {
            let scale = (lengthscale * lengthscale).recip();
            vectorized!(_simd => for (sum, difference) in squared_distances.iter_mut().zip(differences.as_ref()) {
                *sum = difference.mul_add(scale, *sum);
            });
        }
        let mut covariances = squared_distances.clone();
        vectorized!(simd => hyper.kernel.apply(simd, hyper.outputscale, &mut covariances));
        let factor = InverseFactor::new(&covariances, &noise_variances(data, hyper))?;
        let residuals: Vec<f64> = data.y().iter().map(|y| y - hyper.mean).collect();
        let alpha = factor.solve(&residuals);
        Some(Self { squared_distances, covariances, residuals, factor, alpha })
    }
}

/// An entry for each pair i ≤ j, summed over the inputs that share this one of `count` lengthscales.
fn squared_differences(data: &Observations, lengthscale: usize, count: usize) -> Vec<f64> {
    let n = data.count();
    let mut sums = vec![0.0; n * (n + 1) / 2];
    for input in (lengthscale..data.x().dim()).step_by(count) {
        let x = data.x().column(input);
        let mut rest = sums.as_mut_slice();
        for i in 0..n {
            let (row, later) = rest.split_at_mut(n - i);
            for (sum, other) in row.iter_mut().zip(&x[i..]) {
                *sum += (x[i] - other) * (x[i] - other);
            }
            rest = later;
        }
    }
    sums
}

impl<'a> Likelihood<'a> {
    pub fn new(data: &'a Observations, lengthscales: usize) -> Self {
        let differences = (0..lengthscales).map(|lengthscale| squared_differences(data, lengthscale, lengthscales));
        Self { data, squared_differences: differences.collect() }
    }

    /// The negative log likelihood and its derivatives; `None` if the covariance cannot be factored.
    pub fn evaluate(&self, hyper: &Hyperparameters) -> Option<(f64, Slopes)> {
        let Factored { squared_distances, covariances, residuals, factor, alpha } =
            Factored::new(self.data, hyper, self.squared_differences.iter())?;
        let n = alpha.len();
        let constant = 0.5 * factor.ln_determinant() + n as f64 * LN_SQRT_TAU;
        let mut weights = factor.inverse();
        Some(vectorized!(_simd => {
            // Each derivative is ½·tr((K⁻¹ − ααᵀ)·∂K). A pair stands for two cells, the diagonal for one.
            let mut rest = weights.as_mut_slice();
            let mut noise_variance = 0.0;
            for i in 0..n {
                let (row, later) = rest.split_at_mut(n - i);
                for (weight, other) in row.iter_mut().zip(&alpha[i..]) {
                    *weight = other.mul_add(-alpha[i], *weight);
                }
                row[0] *= 0.5;
                noise_variance += row[0];
                rest = later;
            }
            let outputscale = dot(&weights, &covariances) / hyper.outputscale;
            for ((weight, covariance), &distance) in weights.iter_mut().zip(&covariances).zip(&squared_distances) {
                *weight *= covariance * hyper.kernel.log_slope(distance);
            }
            let mut lengthscales = hyper.lengthscales.clone();
            for (l, differences) in lengthscales.iter_mut().zip(&self.squared_differences) {
                *l = -2.0 * dot(&weights, differences) / (*l * *l * *l);
            }
            let mean = -alpha.iter().sum::<f64>();
            (0.5 * dot(&residuals, &alpha) + constant, Slopes { lengthscales, outputscale, mean, noise_variance })
        }))
    }
}

/// The whole noise variance of each observation.
pub(super) fn noise_variances(data: &Observations, hyper: &Hyperparameters) -> Vec<f64> {
    let stated = |i: usize| data.noise_variances().map_or(0.0, |variances| variances[i]);
    (0..data.count()).map(|i| hyper.noise_variance + stated(i)).collect()
}
