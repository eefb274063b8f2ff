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
    /// One list per lengthscale, with an entry for each pair i ≤ j, summed over the inputs that share the lengthscale.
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

impl<'a> Likelihood<'a> {
    pub fn new(data: &'a Observations, lengthscales: usize) -> Self {
        let n = data.count();
        let mut squared_differences = vec![vec![0.0; n * (n + 1) / 2]; lengthscales];
        for input in 0..data.x().dim() {
            let x = data.x().column(input);
            let mut rest = squared_differences[input % lengthscales].as_mut_slice();
            for i in 0..n {
                let (row, later) = rest.split_at_mut(n - i);
                for (sum, other) in row.iter_mut().zip(&x[i..]) {
                    *sum += (x[i] - other) * (x[i] - other);
                }
                rest = later;
            }
        }
        Self { data, squared_differences }
    }

    pub fn factor(&self, hyper: &Hyperparameters) -> Option<Factored> {
        let mut squared_distances = vec![0.0; self.squared_differences[0].len()];
        let covariances = vectorized!(simd => {
            for (differences, lengthscale) in self.squared_differences.iter().zip(&hyper.lengthscales) {
                let scale = (lengthscale * lengthscale).recip();
                for (sum, difference) in squared_distances.iter_mut().zip(differences) {
                    *sum = difference.mul_add(scale, *sum);
                }
            }
            let mut covariances = squared_distances.clone();
            hyper.kernel.apply(simd, hyper.outputscale, &mut covariances);
            covariances
        });
        let factor = InverseFactor::new(&covariances, &noise_variances(self.data, hyper))?;
        let residuals: Vec<f64> = self.data.y().iter().map(|y| y - hyper.mean).collect();
        let alpha = factor.solve(&residuals);
        Some(Factored { squared_distances, covariances, residuals, factor, alpha })
    }

    /// The negative log likelihood and its derivatives; `None` if the covariance cannot be factored.
    pub fn evaluate(&self, hyper: &Hyperparameters) -> Option<(f64, Slopes)> {
        let Factored { squared_distances, covariances, residuals, factor, alpha } = self.factor(hyper)?;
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
