//! A test function at one dimension, and its noisy splits.

use std::ops::RangeInclusive;

use calibo_base::{Error, Result, settings::within};
use ndarray::Array2;
use rand::RngExt;

use super::{
    Observations, Scale, Split,
    functions::{self, Function},
    textbook,
};
use crate::numeric::{Points, Seed, normal};

/// A test function on its box: one of the 29 of SigOpt's evalset that the paper uses, or Branin, Hartmann3, Hartmann6,
/// Levy or Rosenbrock.
#[derive(Debug, Clone, Copy)]
pub struct SyntheticProblem {
    function: &'static Function,
    dim: usize,
}

impl SyntheticProblem {
    /// The function called `name`, with `dim` inputs.
    pub fn new(name: &str, dim: usize) -> Result<Self> {
        let Some(function) = functions().find(|function| function.name == name) else {
            return Err(Error::unknown("problem", name, Self::all().map(|(name, _)| name)).under("problem"));
        };
        within("dim", dim, function.dims.clone()).map_err(|error| error.context(name))?;
        Ok(Self { function, dim })
    }

    /// The name of each function, with the numbers of inputs that it can have.
    pub fn all() -> impl Iterator<Item = (&'static str, RangeInclusive<usize>)> {
        functions().map(|function| (function.name, function.dims.clone()))
    }

    /// The lower and upper bound of each input.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.function.bounds.iter().copied().cycle().take(self.dim).collect()
    }

    /// f(x), without noise.
    ///
    /// # Panics
    /// If `x` has the wrong number of inputs.
    pub fn value(&self, x: &[f64]) -> f64 {
        assert_eq!(x.len(), self.dim, "the point has the wrong number of inputs");
        (self.function.value)(x)
    }

    /// Draws a pool and a test set uniformly, and adds noise whose SD is `noise` times the SD of f on the pool.
    /// The objective is standardised so that its expected variance on the pool is 1.
    pub fn split(&self, pool: usize, test: usize, noise: f64, seed: Seed) -> Result<Split> {
        let values =
            |points: &Points| Ok(points.rows().outer_iter().map(|point| self.value(&point.to_vec())).collect());
        Split::of_function(&self.bounds(), values, [pool, test], noise, seed)
    }
}

impl Split {
    /// Like [`SyntheticProblem::split`], for any function on a box. `sizes` are those of the pool and the test set.
    #[doc(hidden)]
    pub fn of_function(
        bounds: &[(f64, f64)],
        values: impl Fn(&Points) -> Result<Vec<f64>>,
        [pool, test]: [usize; 2],
        noise: f64,
        seed: Seed,
    ) -> Result<Self> {
        let sample = |purpose: &str, count: usize| {
            let mut rng = seed.child(purpose).rng();
            let uniform = |(_, input): (usize, usize)| {
                bounds[input].0 + (bounds[input].1 - bounds[input].0) * rng.random::<f64>()
            };
            let x = Points::new(Array2::from_shape_fn((count, bounds.len()), uniform));
            Observations::new(x.rows().to_owned(), values(&x)?)
        };
        let (pool, test) = (sample("pool", pool)?, sample("test", test)?);
        let Scale { mean, sd } = Scale::of(pool.y());
        let noisy = |purpose: &str, exact: Observations| {
            let mut rng = seed.child(purpose).child("noise").rng();
            let y = exact.y().iter().map(|f| f + noise * sd * normal::draw(&mut rng)).collect();
            Observations::new(exact.x().rows().to_owned(), y)
        };
        Self::new(noisy("pool", pool)?, noisy("test", test)?)?
            .standardised_with(Scale { mean, sd: sd * (1.0 + noise * noise).sqrt() })
    }
}

fn functions() -> impl Iterator<Item = &'static Function> {
    functions::FUNCTIONS.iter().chain(&textbook::FUNCTIONS)
}
