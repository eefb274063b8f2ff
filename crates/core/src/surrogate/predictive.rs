//! A predictive distribution of any shape, read from a model's quantiles.
//!
//! The quantile Q is known at even steps of z = Φ⁻¹(p). It runs straight between them, and straight on beyond the
//! outer two. A normal distribution is therefore exact, and so are its tails.

use std::{
    f64::consts::{FRAC_2_SQRT_PI, SQRT_2},
    sync::LazyLock,
};

use calibo_base::{Error, Result};
use ndarray::{ArrayView1, ArrayView2};

use super::{Posterior, Prediction, model::SD_FLOOR};
use crate::numeric::{Points, improvement::ln_improvements, normal};

const KNOTS: usize = 25;
const SPACING: f64 = 0.25;

fn knot(index: usize) -> f64 {
    (index as f64 - (KNOTS / 2) as f64) * SPACING
}

/// The integrals from −∞ to z of φ, zφ, z²φ, Φ and Φ(1 − Φ).
fn integrals(z: f64) -> [f64; 5] {
    let (cdf, pdf) = (normal::cdf(z), libm::exp(normal::ln_pdf(z)));
    let of_square = z * cdf * cdf + 2.0 * pdf * cdf - 0.5 * FRAC_2_SQRT_PI * normal::cdf(SQRT_2 * z);
    [cdf, -pdf, cdf - z * pdf, z * cdf + pdf, z * cdf + pdf - of_square]
}

/// The same integrals at the start of each piece, and at the end of the last. The outer pieces have no end.
static ENDS: LazyLock<[[f64; 5]; KNOTS]> = LazyLock::new(|| {
    std::array::from_fn(|index| match index {
        0 => [0.0; 5],
        _ if index == KNOTS - 1 => [1.0, 0.0, 1.0, f64::INFINITY, 0.5 * FRAC_2_SQRT_PI],
        _ => integrals(knot(index)),
    })
});

/// The distribution of an observation at one point.
#[derive(Debug, Clone)]
pub struct Predictive([f64; KNOTS]);

impl Predictive {
    /// The levels at which it needs a model's quantiles, from 0.00135 to 0.99865.
    pub fn levels() -> Vec<f64> {
        (0..KNOTS).map(|index| normal::cdf(knot(index))).collect()
    }

    /// The predictive of `posterior` at each point.
    pub fn at(posterior: &dyn Posterior, points: &Points) -> Result<Vec<Self>> {
        let quantiles = posterior.quantiles(points, &Self::levels())?;
        check_quantiles(quantiles.view(), (points.count(), KNOTS))?;
        Ok(quantiles.outer_iter().map(|row| Self::new(|index| row[index])).collect())
    }

    /// `quantile` gives the quantile at each position in `levels`.
    pub(crate) fn new(quantile: impl Fn(usize) -> f64) -> Self {
        Self(std::array::from_fn(quantile))
    }

    /// The means and SDs of `all`.
    pub fn moments(all: &[Self]) -> Prediction {
        let (mean, sd) = all.iter().map(Self::mean_and_sd).unzip();
        Prediction::new(mean, sd)
    }

    fn slope(&self, piece: usize) -> f64 {
        ((self.0[piece + 1] - self.0[piece]) / SPACING).max(SD_FLOOR)
    }

    /// The piece that holds `value`, and the z at which Q reaches it.
    fn locate(&self, value: f64) -> (usize, f64) {
        let piece = self.0[1..KNOTS - 1].partition_point(|&quantile| quantile < value);
        (piece, knot(piece) + (value - self.0[piece]) / self.slope(piece))
    }

    /// Φ⁻¹ of the probability of at most `value`.
    pub fn normal_score(&self, value: f64) -> f64 {
        self.locate(value).1
    }

    /// The quantile at the level Φ(`z`).
    pub fn value(&self, z: f64) -> f64 {
        let piece = (((z - knot(0)) / SPACING) as usize).min(KNOTS - 2);
        // The floor of `slope` would make a flat stretch rise and then fall back.
        self.0[piece] + (self.0[piece + 1] - self.0[piece]) * (z - knot(piece)) / SPACING
    }

    /// Its mean and its SD.
    pub fn mean_and_sd(&self) -> (f64, f64) {
        let (median, ends) = (self.0[KNOTS / 2], &*ENDS);
        let (mut first, mut second) = (0.0, 0.0);
        for piece in 0..KNOTS - 1 {
            let [mass, z, z_squared] = [0, 1, 2].map(|which| ends[piece + 1][which] - ends[piece][which]);
            let slope = self.slope(piece);
            let intercept = self.0[piece] - median - slope * knot(piece);
            first += intercept * mass + slope * z;
            second += intercept * (intercept * mass + 2.0 * slope * z) + slope * slope * z_squared;
        }
        (median + first, (second - first * first).max(0.0).sqrt())
    }

    /// The logarithm of its density at `value`.
    pub fn ln_density(&self, value: f64) -> f64 {
        let (piece, z) = self.locate(value);
        normal::ln_pdf(z) - libm::log(self.slope(piece))
    }

    /// E max(`value` − Y, 0), which is the integral of Q′·Φ up to the z of `value`.
    fn shortfall(&self, value: f64) -> f64 {
        let ((last, z), ends) = (self.locate(value), &*ENDS);
        let whole: f64 = (0..last).map(|piece| self.slope(piece) * (ends[piece + 1][3] - ends[piece][3])).sum();
        whole + self.slope(last) * (z * normal::cdf(z) + libm::exp(normal::ln_pdf(z)) - ends[last][3])
    }

    /// The logarithm of the expected improvement below `best`. It stays finite far out in the tail.
    pub fn ln_improvement(&self, best: f64) -> f64 {
        match self.locate(best) {
            (0, z) => ln_improvements(&[z], &[self.slope(0)])[0],
            _ => libm::log(self.shortfall(best)),
        }
    }

    /// The continuous ranked probability score, E|Y − `value`| − ½·E|Y − Y′| (Gneiting and Raftery 2007).
    pub fn crps(&self, value: f64) -> f64 {
        let ends = &*ENDS;
        let spread: f64 = (0..KNOTS - 1).map(|piece| self.slope(piece) * (ends[piece + 1][4] - ends[piece][4])).sum();
        2.0 * self.shortfall(value) + self.mean_and_sd().0 - value - spread
    }
}

/// Refuses quantiles at rising levels unless they have the shape `due`, are finite and never fall.
pub(crate) fn check_quantiles(quantiles: ArrayView2<f64>, due: (usize, usize)) -> Result<()> {
    if quantiles.dim() != due {
        return Err(Error::input(format!("the quantiles have the shape {:?}, not {due:?}", quantiles.dim()))
            .hint("give a row for each point, and a column for each level"));
    }
    // Interpolation may round a quantile to just below the one before.
    let is_sound = |row: ArrayView1<f64>| {
        row.iter().all(|value| value.is_finite())
            && row.iter().is_sorted_by(|a, b| **a <= **b + 1e-9 * b.abs().max(1.0))
    };
    match quantiles.outer_iter().position(|row| !is_sound(row)) {
        Some(point) => Err(Error::input(format!("the quantiles of point {} fall or are not finite", point + 1))
            .hint("sort each point's quantiles if they cross")),
        None => Ok(()),
    }
}
