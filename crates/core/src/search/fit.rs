//! The model that an optimiser fits to one outcome.

use std::sync::Arc;

use calibo_base::Result;
use ndarray::{ArrayView2, Axis, concatenate};
use rand::seq::SliceRandom;

use super::warp::Warp;
use crate::{
    numeric::{Points, Seed},
    problem::{Goal, Observations, Scale, Space},
    surrogate::{
        Conventions, FitSeeds, Gp, Posterior, Spread, Surrogate,
        gp::{GpPosterior, Hyperparameters},
    },
};

/// How an outcome is modelled.
#[derive(Clone)]
pub(super) enum Model {
    /// A GP whose hyperparameters are chosen already, on the scale of the fit.
    Gp(Hyperparameters),
    Other(Arc<dyn Surrogate>, Seed),
}

impl Model {
    pub fn conventions(&self) -> Conventions {
        if let Self::Other(surrogate, _) = self { surrogate.conventions() } else { Gp::default().conventions() }
    }

    pub fn fit(&self, data: &Observations) -> Result<Box<dyn Posterior>> {
        match self {
            Self::Gp(prior) => Ok(Box::new(GpPosterior::of_any_size(prior.clone(), data)?)),
            Self::Other(surrogate, seed) => surrogate.fit(data, FitSeeds::new(*seed, 0)),
        }
    }
}

/// How an outcome is turned into what a model sees, where lower is better. So minimising f and maximising −f agree to
/// the last bit.
#[derive(Clone, Copy)]
pub(super) struct Units {
    sign: f64,
    pub warp: Warp,
    scale: Scale,
}

impl Units {
    pub fn apply(self, value: f64) -> f64 {
        self.of_loss(self.sign * value)
    }

    pub fn of_loss(self, loss: f64) -> f64 {
        self.scale.apply(self.warp.apply(loss))
    }

    pub fn undo(self, value: f64) -> f64 {
        self.sign * self.warp.undo(self.scale.undo(value))
    }

    /// −1 if the model's scale runs against the outcome's.
    pub fn sign(self) -> f64 {
        self.sign
    }

    pub fn sd(self) -> f64 {
        self.scale.sd
    }

    /// A prior on the scale of the fit, in the outcome's own sign and units.
    pub fn undo_prior(self, prior: Hyperparameters) -> Hyperparameters {
        let prior = unscaled(prior, self.scale);
        Hyperparameters { mean: self.sign * prior.mean, ..prior }
    }
}

/// Converts hyperparameters that were fitted to standardised values back to the values' own units.
fn unscaled(fitted: Hyperparameters, scale: Scale) -> Hyperparameters {
    Hyperparameters {
        mean: scale.undo(fitted.mean),
        // On pure noise the fitted variance falls to zero, so it needs a floor.
        outputscale: scale.sd * scale.sd * fitted.outputscale.max(1e-6),
        noise_variance: scale.sd * scale.sd * fitted.noise_variance,
        ..fitted
    }
}

/// Fits `gp` to the standardised objective, and converts the hyperparameters back to the objective's own units.
pub fn fitted_prior(gp: &Gp, data: &Observations) -> Result<Hyperparameters> {
    let scale = Scale::of(data.y());
    Ok(unscaled(gp.hyperparameters(&scale.observe(data.x().rows().to_owned(), data)?)?, scale))
}

/// The results that one model learns from.
pub(super) struct Sample<'a> {
    pub space: &'a Space,
    pub goal: Goal,
    /// Each candidate with its result, which is negated if higher is better.
    pub losses: Vec<(usize, f64)>,
    pub is_objective: bool,
    /// Whether the candidates' known noise is that of these results.
    pub has_known_noise: bool,
}

impl<'a> Sample<'a> {
    pub fn new(space: &'a Space, results: &[(usize, f64)], goal: Goal) -> Self {
        let losses = results.iter().map(|&(index, value)| (index, sign(goal) * value)).collect();
        Self { space, goal, losses, is_objective: false, has_known_noise: false }
    }

    pub fn with(&self, losses: Vec<(usize, f64)>) -> Self {
        Self { losses, ..*self }
    }

    pub fn without(&self, rows: &[usize]) -> Self {
        self.with((0..self.losses.len()).filter(|row| !rows.contains(row)).map(|row| self.losses[row]).collect())
    }

    /// At most `count` of the results, at even steps.
    pub fn evenly(&self, count: usize) -> Self {
        let (all, count) = (self.losses.len(), count.min(self.losses.len()));
        self.with((1..=count).map(|step| self.losses[step * all / count - 1]).collect())
    }

    /// At most `count` of the results: the half nearest the goal, and a random half.
    pub fn thinned(&self, count: usize, seed: Seed) -> Self {
        let mut losses = self.losses.clone();
        if losses.len() > count {
            let distance = |loss: f64| self.goal.loss(sign(self.goal) * loss);
            losses.sort_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
            losses[count / 2..].shuffle(&mut seed.child("measurements").rng());
            losses.truncate(count);
        }
        self.with(losses)
    }

    pub fn values(&self) -> Vec<f64> {
        self.losses.iter().map(|(_, loss)| *loss).collect()
    }

    fn known_noise(&self) -> Option<Vec<f64>> {
        let variances =
            Vec::from_iter(self.losses.iter().map(|(index, _)| self.space.domain().actions()[*index].noise_variance));
        Some(variances).filter(|all| self.has_known_noise && all.iter().any(|&variance| variance > 0.0))
    }

    /// A warp suits the search for an optimum. A known noise would not stay normal under one.
    pub fn may_warp(&self) -> bool {
        self.is_objective && matches!(self.goal, Goal::Maximize | Goal::Minimize) && self.known_noise().is_none()
    }

    /// The units in which the warped results are standardised.
    pub fn units(&self, warp: Warp) -> Units {
        let scale = Scale::of(&Vec::from_iter(self.losses.iter().map(|(_, loss)| warp.apply(*loss))));
        Units { sign: sign(self.goal), warp, scale }
    }

    pub fn own_units(&self) -> Units {
        Units { sign: sign(self.goal), warp: Warp::Identity, scale: Scale { mean: 0.0, sd: 1.0 } }
    }

    pub fn observations(&self, units: Units) -> Result<Observations> {
        let (candidates, y): (Vec<usize>, _) =
            self.losses.iter().map(|&(index, loss)| (index, units.of_loss(loss))).unzip();
        let data = Observations::new(self.space.encode_candidates(&candidates), y)?;
        match self.known_noise() {
            Some(variances) => {
                data.with_noise_variances(variances.iter().map(|it| it / (units.sd() * units.sd())).collect())
            }
            None => Ok(data),
        }
    }
}

fn sign(goal: Goal) -> f64 {
    if goal == Goal::Maximize { -1.0 } else { 1.0 }
}

/// A fitted model, which can also take guesses at results that are still to come.
pub(super) struct Fit {
    pub model: Model,
    pub units: Units,
    pub data: Observations,
    pub posterior: Box<dyn Posterior>,
    /// The results that were left out, each with its candidate, as losses.
    pub outliers: Vec<(usize, f64)>,
}

impl Fit {
    pub fn new(model: Model, data: Observations, units: Units) -> Result<Self> {
        Ok(Self { posterior: model.fit(&data)?, model, units, data, outliers: Vec::new() })
    }

    /// The means, and the SDs without noise if the model tells the two apart.
    pub fn beliefs(&self, points: &Points) -> Result<[Vec<f64>; 2]> {
        self.posterior.mean_and_spread(points, Spread::Plain)
    }

    /// The rows of a factor of the function's correlations between `points`. Only the GP has any.
    pub fn correlation_factor(&self, points: &Points) -> Result<Vec<Vec<f64>>> {
        let count = points.count();
        let unit = |point: usize| Vec::from_iter((0..count).map(|other| f64::from(other == point)));
        Ok(match &self.model {
            Model::Gp(hyper) if count > 1 => {
                GpPosterior::of_any_size(hyper.clone(), &self.data)?.correlation_factor(points)
            }
            _ => (0..count).map(unit).collect(),
        })
    }

    /// Fits again, as if `values` had been measured at `x`.
    pub fn guess(&mut self, x: ArrayView2<f64>, values: &[f64]) -> Result<()> {
        let mut noise = self.data.noise_variances().map(<[f64]>::to_vec);
        // A guess is taken as exact. With noise, the GP would see a gain in measuring right beside it.
        if let Model::Gp(prior) = &mut self.model {
            let shared = (prior.noise_variance - 1e-6).max(0.0);
            prior.noise_variance =
                if shared > 0.0 || prior.noise_variance == 0.0 { 1e-6 } else { prior.noise_variance };
            noise.get_or_insert_with(|| vec![0.0; self.data.count()]).iter_mut().for_each(|own| *own += shared);
        }
        let data = Observations::new(concatenate![Axis(0), self.data.x().rows(), x], [self.data.y(), values].concat())?;
        self.data = match noise {
            Some(noise) => data.with_noise_variances([noise, vec![0.0; values.len()]].concat())?,
            None => data,
        };
        self.posterior = self.model.fit(&self.data)?;
        Ok(())
    }
}
