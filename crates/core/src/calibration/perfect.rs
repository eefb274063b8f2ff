//! How far sampling alone takes a perfect model's calibration curve from the diagonal.

use rand::RngExt;
use rand_distr::Binomial;

use super::{Curve, Levels};
use crate::numeric::{
    Seed,
    summary::{max, quantiles},
};

const SAMPLES: usize = 10_000;

/// The calibration errors that a perfect model stays below on 95% of test sets of a given size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allowance {
    /// The limit for the calibration MSE.
    pub mse: f64,
    /// The limit for the largest |C(p) − p| over all levels.
    pub gap: f64,
}

impl Allowance {
    /// Simulates test sets of `points` points, with a fixed seed.
    pub fn of_perfect_model(points: usize, levels: &Levels) -> Self {
        let mut rng = Seed::of(["perfect"]).rng();
        let mut sample = || {
            // Of the points above one level, a binomial share lies below the next.
            let mut below = 0;
            let mut reached = 0.0;
            let count = |&p: &f64| {
                let share = Binomial::new((points - below) as u64, (p - reached) / (1.0 - reached));
                (below, reached) = (below + share.map_or(0, |share| rng.sample(share)) as usize, p);
                below
            };
            let curve =
                Curve::from_counts(&levels.probabilities().iter().map(count).collect::<Vec<_>>(), points, levels);
            (curve.mse(), max(curve.points().iter().map(|(p, observed)| (observed - p).abs())))
        };
        let (errors, gaps) = (0..SAMPLES).map(|_| sample()).unzip();
        Self { mse: quantiles(errors, [0.95])[0], gap: quantiles(gaps, [0.95])[0] }
    }
}
