//! What a surrogate is.

use calibo_base::Result;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{
    numeric::{Points, Rng, Seed, normal},
    problem::Observations,
};

/// A way to fit a probabilistic model to observations.
pub trait Surrogate: Send + Sync {
    /// Fits from scratch.
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>>;

    /// How acquisitions read this model, unless their own settings say otherwise.
    fn conventions(&self) -> Conventions {
        Conventions::new(Spread::Plain, Draw::Joint)
    }

    /// Refuses a number of observations that it could not be fitted to, so that a run can fail before it begins.
    fn check_size(&self, _observations: usize) -> Result<()> {
        Ok(())
    }
}

/// A fitted model.
pub trait Posterior: Send + Sync {
    /// The mean and the SD at each point.
    fn predict(&self, points: &Points) -> Result<Prediction>;

    /// Whether `predict` says all there is to say. A model that has `quantiles` of its own must return false, and is
    /// then scored and searched by those.
    fn is_gaussian(&self) -> bool {
        true
    }

    /// The quantiles of an observation, with a row for each point and a column for each of `levels`.
    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        Ok(self.predict(points)?.quantiles(levels))
    }

    /// One function drawn from the model, at every point; `None` if the model has no such draws.
    fn draw(&self, _points: &Points, _rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// Gives independent standard `normals`, one for each point, the correlations of the model, by the first `columns`
    /// columns of a Cholesky factor. Each keeps a variance of 1. It is `None` if the model has no covariances.
    fn correlate(&self, _points: &Points, _normals: &[f64], _columns: usize) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// The mean and spread that an acquisition sees at each point: σ, without noise if that is known, or its root.
    fn mean_and_spread(&self, points: &Points, spread: Spread) -> Result<[Vec<f64>; 2]> {
        let Prediction { mean, sd, latent_sd } = self.predict(points)?;
        let mut sd = latent_sd.unwrap_or(sd);
        if spread == Spread::Sqrt {
            sd.iter_mut().for_each(|sd| *sd = sd.sqrt());
        }
        Ok([mean, sd])
    }

    /// The model that Thompson sampling draws from, if it is not this one.
    fn sampled_model(&self) -> Option<&dyn Posterior> {
        None
    }

    /// This model after further training on `data`; `None` if it can only be fitted from scratch.
    fn trained_on(&self, _data: &Observations, _seeds: FitSeeds) -> Option<Result<Box<dyn Posterior>>> {
        None
    }
}

/// The randomness of one fit.
#[derive(Debug, Clone, Copy)]
pub struct FitSeeds {
    /// The same at every step of a run.
    pub run: Seed,
    /// New at every step.
    pub step: Seed,
    /// The seed of the run itself, and the number of the step.
    origin: (Seed, usize),
}

impl FitSeeds {
    /// The seeds for one step of a run.
    pub fn new(run: Seed, step: usize) -> Self {
        Self { run: run.child("model"), step: run.child("fit").child(step), origin: (run, step) }
    }

    /// The seeds of the step before, if there was one.
    pub(super) fn previous(self) -> Option<Self> {
        let (run, step) = self.origin;
        Some(Self::new(run, step.checked_sub(1)?))
    }

    /// The seeds for one of several fits within a step.
    pub(super) fn part(self, part: usize) -> Self {
        Self { step: self.step.child(part), ..self }
    }
}

/// Gaussian predictions, one per point.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    /// μ.
    pub mean: Vec<f64>,
    /// σ of an observation. Calibration is scored on it.
    pub sd: Vec<f64>,
    /// σ of the function without noise, if the model tells the two apart. Acquisitions prefer it.
    pub latent_sd: Option<Vec<f64>>,
}

impl Prediction {
    /// Adds 10⁻⁸ to every σ, as the published protocol does, so that the density exists even where σ is zero.
    pub fn new(mean: Vec<f64>, mut sd: Vec<f64>) -> Self {
        sd.iter_mut().for_each(|sd| *sd += SD_FLOOR);
        Self { mean, sd, latent_sd: None }
    }

    /// Adds the σ of the function without noise.
    pub fn with_latent_sd(mut self, mut sd: Vec<f64>) -> Self {
        sd.iter_mut().for_each(|sd| *sd += SD_FLOOR);
        self.latent_sd = Some(sd);
        self
    }

    /// The quantiles of N(μ, σ²), with a row for each point and a column for each of `levels`.
    pub fn quantiles(&self, levels: &[f64]) -> Array2<f64> {
        let Self { mean, sd, .. } = self;
        let z = Vec::from_iter(levels.iter().map(|&level| normal::quantile(level)));
        Array2::from_shape_fn((mean.len(), z.len()), |(point, level)| mean[point] + z[level] * sd[point])
    }

    /// Every σ, with noise and without.
    pub(crate) fn sds(&mut self) -> impl Iterator<Item = &mut f64> {
        self.sd.iter_mut().chain(self.latent_sd.iter_mut().flatten())
    }
}

pub(super) const SD_FLOOR: f64 = 1e-8;

/// The SD that an acquisition sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spread {
    /// σ itself.
    Plain,
    /// √σ, which the paper's runs use for every surrogate but the GP.
    Sqrt,
}

/// What Thompson sampling draws.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Draw {
    /// One function: a path of the GP, one member, one tree or one set of weights.
    Joint,
    /// A separate normal draw at each point.
    Independent,
}

/// How the published protocol's acquisitions read a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conventions {
    /// Whether acquisitions use σ or √σ.
    pub sd: Spread,
    /// What Thompson sampling draws.
    pub draw: Draw,
}

impl Conventions {
    /// Conventions with the given spread and kind of draw.
    pub fn new(sd: Spread, draw: Draw) -> Self {
        Self { sd, draw }
    }
}
