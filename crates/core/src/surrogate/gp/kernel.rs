//! Covariance functions and their hyperparameters.

use calibo_base::{
    Result,
    settings::{positive, require},
};
use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use crate::numeric::elementary::decay;

/// A stationary correlation function of r, the distance in lengthscales.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kernel {
    /// The squared exponential, exp(−r²/2).
    Rbf,
    /// Matérn 5/2, (1 + √5·r + 5r²/3)·exp(−√5·r).
    Matern52,
}

impl Kernel {
    /// Replaces each r² by the covariance.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, simd: S, outputscale: f64, values: &mut [f64]) {
        match self {
            Self::Rbf => decay(simd, outputscale, 0.5, values),
            Self::Matern52 => {
                for values in values.chunks_mut(256) {
                    let mut polynomials = [0.0; 256];
                    for (value, polynomial) in values.iter_mut().zip(&mut polynomials) {
                        *value = (5.0 * *value).sqrt();
                        *polynomial = value.mul_add(value.mul_add(1.0 / 3.0, 1.0), 1.0);
                    }
                    decay(simd, outputscale, 1.0, values);
                    for (value, polynomial) in values.iter_mut().zip(polynomials) {
                        *value *= polynomial;
                    }
                }
            }
        }
    }

    /// ∂ ln k / ∂r².
    #[inline(always)]
    pub(super) fn log_slope(self, squared_distance: f64) -> f64 {
        match self {
            Self::Rbf => -0.5,
            Self::Matern52 => {
                let s = (5.0 * squared_distance).sqrt();
                -2.5 * (1.0 + s) / s.mul_add(s + 3.0, 3.0)
            }
        }
    }
}

/// The hyperparameters of a GP prior and its noise.
#[derive(Debug, Clone, PartialEq)]
pub struct Hyperparameters {
    /// The correlation function.
    pub kernel: Kernel,
    /// One for all inputs, or one per input.
    pub lengthscales: Vec<f64>,
    /// The prior variance of the function.
    pub outputscale: f64,
    /// The prior mean.
    pub mean: f64,
    /// The noise variance of every observation, beyond any that the observations state.
    pub noise_variance: f64,
}

impl Hyperparameters {
    /// A prior with mean 0 and variance 1, and no noise.
    pub fn new(kernel: Kernel, lengthscales: Vec<f64>) -> Self {
        Self { kernel, lengthscales, outputscale: 1.0, mean: 0.0, noise_variance: 0.0 }
    }

    pub(super) fn check(&self, dim: usize) -> Result<()> {
        require("lengthscales", [1, dim].contains(&self.lengthscales.len()), "hold one value, or one per input")?;
        self.lengthscales.iter().try_for_each(|&lengthscale| positive("lengthscales", lengthscale))?;
        require("outputscale", (0.0..f64::INFINITY).contains(&self.outputscale), "not be negative")
    }

    pub(super) fn lengthscale(&self, input: usize) -> f64 {
        self.lengthscales[input % self.lengthscales.len()]
    }
}
