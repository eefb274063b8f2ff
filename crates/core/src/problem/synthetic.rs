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
use crate::numeric::{Points, Seed, normal, numpy_stream::NumpyStream};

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
        Split::of_function(&self.bounds(), |points| Ok(self.values(points)), [pool, test], noise, seed)
    }

    /// Like [`Self::split`], but with the very draws of Foldager et al., who used NumPy's `RandomState(seed)`. Their
    /// `start_rows` starting rows come first in the pool, and the other rows keep their order.
    pub fn authors_split(&self, pool: usize, test: usize, noise: f64, start_rows: usize, seed: u32) -> Result<Split> {
        within("start_rows", start_rows, 0..=pool)?;
        let mut stream = NumpyStream::new(seed);
        let mut sample = |count: usize| {
            let x = uniform_points(&self.bounds(), count, || stream.uniform());
            let errors = (0..count).map(|_| stream.normal()).collect();
            Observations::new(x.rows().to_owned(), self.values(&x)).map(|exact| Sample { exact, errors })
        };
        let split = noisy_split(sample(pool)?, sample(test)?, noise)?;
        let mut rows = stream.permutation(pool);
        rows[start_rows..].sort_unstable();
        Split::new(split.pool.select(&rows), split.test)
    }

    fn values(&self, points: &Points) -> Vec<f64> {
        points.rows().outer_iter().map(|point| self.value(&point.to_vec())).collect()
    }
}

impl Split {
    /// Like [`SyntheticProblem::split`], for any function on a box. `sizes` are those of the pool and the test set.
    pub fn of_function(
        bounds: &[(f64, f64)],
        values: impl Fn(&Points) -> Result<Vec<f64>>,
        [pool, test]: [usize; 2],
        noise: f64,
        seed: Seed,
    ) -> Result<Self> {
        let sample = |purpose: &str, count: usize| {
            let [mut points, mut noise] = [seed.child(purpose), seed.child(purpose).child("noise")].map(Seed::rng);
            let x = uniform_points(bounds, count, || points.random());
            let errors = (0..count).map(|_| normal::draw(&mut noise)).collect();
            Observations::new(x.rows().to_owned(), values(&x)?).map(|exact| Sample { exact, errors })
        };
        noisy_split(sample("pool", pool)?, sample("test", test)?, noise)
    }
}

/// Values of a function, and a standard normal for the noise of each.
struct Sample {
    exact: Observations,
    errors: Vec<f64>,
}

fn uniform_points(bounds: &[(f64, f64)], count: usize, mut uniform: impl FnMut() -> f64) -> Points {
    let within_bounds = |(_, input): (usize, usize)| bounds[input].0 + (bounds[input].1 - bounds[input].0) * uniform();
    Points::new(Array2::from_shape_fn((count, bounds.len()), within_bounds))
}

fn noisy_split(pool: Sample, test: Sample, noise: f64) -> Result<Split> {
    let Scale { mean, sd } = Scale::of(pool.exact.y());
    let noisy = |Sample { exact, errors }: Sample| {
        let y = exact.y().iter().zip(errors).map(|(f, error)| f + noise * sd * error).collect();
        Observations::new(exact.x().rows().to_owned(), y)
    };
    Split::new(noisy(pool)?, noisy(test)?)?.standardised_with(Scale { mean, sd: sd * (1.0 + noise * noise).sqrt() })
}

fn functions() -> impl Iterator<Item = &'static Function> {
    functions::FUNCTIONS.iter().chain(&textbook::FUNCTIONS)
}
