//! The calibration curve C(p) and its distances from the diagonal (Kuleshov et al. 2018).

use super::{Levels, Score};
use crate::numeric::summary::mean;

/// The share of observations below each predicted quantile.
#[derive(Debug, Clone, PartialEq)]
pub struct Curve {
    /// (p, C(p)).
    points: Vec<(f64, f64)>,
}

impl Curve {
    /// The curve of a score that was taken at `levels`.
    pub fn new(score: &Score, levels: &Levels) -> Self {
        Self::from_counts(&score.below, score.points, levels)
    }

    pub(super) fn from_counts(below: &[usize], total: usize, levels: &Levels) -> Self {
        let shares = below.iter().map(|&count| count as f64 / total as f64);
        Self { points: levels.probabilities().iter().copied().zip(shares).collect() }
    }

    /// Each (p, C(p)).
    pub fn points(&self) -> &[(f64, f64)] {
        &self.points
    }

    fn gaps(&self) -> impl Iterator<Item = f64> {
        self.points.iter().map(|(p, observed)| observed - p)
    }

    /// The mean of (C(p) − p)², which the paper's tables print as ECE.
    pub fn mse(&self) -> f64 {
        mean(self.gaps().map(|gap| gap * gap))
    }

    /// Σ wⱼ·(pⱼ − C(pⱼ))², the supplement's eq. 7.
    pub fn ece(&self, weights: &[f64]) -> f64 {
        self.gaps().zip(weights).map(|(gap, weight)| weight * gap * gap).sum()
    }

    /// The mean of |C(p) − p|.
    pub fn mean_absolute_gap(&self) -> f64 {
        mean(self.gaps().map(f64::abs))
    }

    /// The area between the diagonal and the curve drawn straight from level to level.
    pub fn miscalibration_area(&self) -> f64 {
        let strip = |pair: &[(f64, f64)]| {
            let width = pair[1].0 - pair[0].0;
            let a = pair[0].1 - pair[0].0;
            let b = pair[1].1 - pair[1].0;
            // Where the curve crosses the diagonal, the strip is two triangles.
            0.5 * width * if a * b < 0.0 { (a * a + b * b) / (a - b).abs() } else { (a + b).abs() }
        };
        self.points.windows(2).map(strip).sum()
    }
}

/// The measures that `calibo assess` and the Python package report, each with its name.
pub fn named_measures(score: &Score, curve: &Curve) -> [(&'static str, f64); 8] {
    [
        ("calibration_mse", curve.mse()),
        ("mean_absolute_gap", curve.mean_absolute_gap()),
        ("miscalibration_area", curve.miscalibration_area()),
        ("sharpness", score.sharpness),
        ("log_density", score.log_density),
        ("median_log_density", score.median_log_density),
        ("crps", score.crps),
        ("rmse", score.rmse),
    ]
}
