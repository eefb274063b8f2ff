//! A pool to pick from and a test set to score on.

use calibo_base::{Error, Result};
use ndarray::Array2;
use rand::seq::SliceRandom;

use super::Observations;
use crate::numeric::{Seed, summary::mean_and_sd};

/// A pool and a test set with the same inputs.
#[derive(Debug, Clone)]
pub struct Split {
    /// The candidates.
    pub pool: Observations,
    /// The points that predictions are scored on.
    pub test: Observations,
}

impl Split {
    /// Pairs a pool with a test set, without changing either.
    pub fn new(pool: Observations, test: Observations) -> Result<Self> {
        test.x().check_dim(pool.x().dim())?;
        Ok(Self { pool, test })
    }

    /// Draws `test` rows of a table, then `pool` other rows. If the table has too few rows, each gets half.
    pub fn draw(table: &Observations, pool: usize, test: usize, seed: Seed) -> Result<Self> {
        let rows = table.count();
        let (pool, test) = if rows < pool.saturating_add(test) { (rows - rows / 2, rows / 2) } else { (pool, test) };
        if pool == 0 || test == 0 {
            return Err(Error::input("a split needs at least one row for the pool and one for the test set"));
        }
        let mut order: Vec<usize> = (0..rows).collect();
        order.shuffle(&mut seed.child("split").rng());
        Self::new(table.select(&order[test..test + pool]), table.select(&order[..test]))
    }

    /// Standardises the inputs and the objective by the pool's mean and SD. A constant column is only centred.
    pub fn standardised(&self) -> Result<Self> {
        self.standardised_with(Scale::of(self.pool.y()))
    }

    pub(super) fn standardised_with(&self, objective: Scale) -> Result<Self> {
        let inputs: Vec<Scale> = (0..self.pool.x().dim()).map(|input| Scale::of(self.pool.x().column(input))).collect();
        let convert = |part: &Observations| {
            let mut x = part.x().rows().to_owned();
            x.indexed_iter_mut().for_each(|((_, input), value)| *value = inputs[input].apply(*value));
            objective.observe(x, part)
        };
        Self::new(convert(&self.pool)?, convert(&self.test)?)
    }
}

/// A mean and an SD to standardise by.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    /// What is subtracted.
    pub mean: f64,
    /// What the rest is divided by.
    pub sd: f64,
}

impl Scale {
    /// The scale that standardises `values`.
    pub fn of(values: &[f64]) -> Self {
        if values.iter().all(|&value| value == values[0]) {
            return Self { mean: values[0], sd: 1.0 };
        }
        // Divide by the largest value first, so that the squares neither overflow nor underflow.
        let unit = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
        let (mean, sd) = mean_and_sd(values.iter().map(|value| value / unit));
        Self { mean: mean * unit, sd: sd * unit }
    }

    /// Standardises a value.
    pub fn apply(self, value: f64) -> f64 {
        (value - self.mean) / self.sd
    }

    /// Takes a standardised value back to its own units.
    pub fn undo(self, value: f64) -> f64 {
        self.mean + self.sd * value
    }

    /// Standardises the objective and the noise variances of `data`, and pairs them with the points `x`.
    pub fn observe(self, x: Array2<f64>, data: &Observations) -> Result<Observations> {
        let scaled = Observations::new(x, data.y().iter().map(|&y| self.apply(y)).collect())?;
        match data.noise_variances() {
            Some(variances) => scaled.with_noise_variances(variances.iter().map(|v| v / (self.sd * self.sd)).collect()),
            None => Ok(scaled),
        }
    }
}
