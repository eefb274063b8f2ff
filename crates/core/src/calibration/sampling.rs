//! How a calibration curve varies from sample to sample (the supplement's sections 4 to 6).

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Curve, Levels};
use crate::numeric::{
    Rng, normal,
    summary::{mean, mean_and_sd},
};

/// The model N(`mean`, `sd`²) of data that come from N(0, 1).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GaussianModel {
    /// μ.
    pub mean: f64,
    /// σ.
    pub sd: f64,
}

/// Many calibration curves of one model, summarised.
#[derive(Debug, Clone, PartialEq)]
pub struct CurveSpread {
    /// The mean of C(p) at each level.
    pub mean: Vec<f64>,
    /// The population SD of C(p) at each level.
    pub sd: Vec<f64>,
    /// The curves' mean calibration MSE.
    pub mse: f64,
}

impl GaussianModel {
    /// The expected curve, g(p) = Φ(μ + σ·Φ⁻¹(p)).
    pub fn expected_curve(self, levels: &Levels) -> Vec<f64> {
        levels.quantiles().iter().map(|z| normal::cdf(self.mean + self.sd * z)).collect()
    }

    /// Scores the model on `samples` samples of `size` points each.
    pub fn simulate(self, size: usize, samples: usize, levels: &Levels, rng: &mut Rng) -> CurveSpread {
        let mut sample = || {
            let errors: Vec<f64> =
                (0..size).map(|_| (rng.sample::<f64, _>(StandardNormal) - self.mean) / self.sd).collect();
            Curve::from_counts(&levels.count_below(&errors), size, levels)
        };
        let curves: Vec<Curve> = (0..samples).map(|_| sample()).collect();
        let at_level = |level: usize| mean_and_sd(curves.iter().map(|curve| curve.points()[level].1));
        let (means, sd) = (0..levels.quantiles().len()).map(at_level).unzip();
        CurveSpread { mean: means, sd, mse: mean(curves.iter().map(Curve::mse)) }
    }
}
