//! The model that an optimiser fits to one outcome.

use std::sync::Arc;

use calibo_base::Result;
use ndarray::{ArrayView2, Axis, concatenate};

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
    scale: Scale,
}

impl Units {
    pub fn apply(self, value: f64) -> f64 {
        self.scale.apply(self.sign * value)
    }

    pub fn undo(self, value: f64) -> f64 {
        self.sign * self.scale.undo(value)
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

/// The results of some candidates, as a model sees them.
pub(super) fn observations(
    space: &Space,
    results: &[(usize, f64)],
    goal: Goal,
    is_standardised: bool,
    has_known_noise: bool,
) -> Result<(Observations, Units)> {
    let sign = if goal == Goal::Maximize { -1.0 } else { 1.0 };
    let (candidates, values): (Vec<usize>, Vec<f64>) =
        results.iter().map(|&(index, value)| (index, sign * value)).unzip();
    let scale = if is_standardised { Scale::of(&values) } else { Scale { mean: 0.0, sd: 1.0 } };
    let data =
        Observations::new(space.encode_candidates(&candidates), values.iter().map(|&y| scale.apply(y)).collect())?;
    let variance = |&index: &usize| space.domain().actions()[index].noise_variance / (scale.sd * scale.sd);
    let noise: Vec<f64> = candidates.iter().map(variance).collect();
    let data = if has_known_noise && noise.iter().any(|&variance| variance > 0.0) {
        data.with_noise_variances(noise)?
    } else {
        data
    };
    Ok((data, Units { sign, scale }))
}

/// A fitted model, which can also take guesses at results that are still to come.
pub(super) struct Fit {
    pub model: Model,
    pub units: Units,
    pub data: Observations,
    pub posterior: Box<dyn Posterior>,
}

impl Fit {
    pub fn new(model: Model, data: Observations, units: Units) -> Result<Self> {
        Ok(Self { posterior: model.fit(&data)?, model, units, data })
    }

    /// The means, and the SDs without noise if the model tells the two apart.
    pub fn beliefs(&self, points: &Points) -> Result<[Vec<f64>; 2]> {
        self.posterior.mean_and_spread(points, Spread::Plain)
    }

    /// Fits again, as if `values` had been measured at `x`.
    pub fn guess(&mut self, x: ArrayView2<f64>, values: &[f64]) -> Result<()> {
        let mut noise = self.data.noise_variances().map(<[f64]>::to_vec);
        // A guess is taken as exact. With noise, the GP would see a gain in measuring right beside it.
        if let Model::Gp(prior) = &mut self.model {
            let shared = (std::mem::replace(&mut prior.noise_variance, 1e-6) - 1e-6).max(0.0);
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
