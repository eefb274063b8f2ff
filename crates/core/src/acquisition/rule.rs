//! What an acquisition is, and what it may look at.

use calibo_base::Result;

use crate::{
    numeric::{Points, Rng},
    problem::{Observations, ProblemFeature},
    surrogate::{Conventions, Posterior, Predictive, Spread},
};

/// A rule that scores candidates, for minimisation.
pub trait Acquisition: Send + Sync {
    /// A score for every candidate. The largest is picked, and ties are broken at random.
    fn scores(&self, context: &AcquisitionContext, rng: &mut Rng) -> Result<Vec<f64>>;

    /// Whether its scores are the logarithms of gains. If they are, an optimiser divides each gain by its cost.
    fn scores_log_gains(&self) -> bool {
        false
    }

    /// The problem features that it supports, apart from costs.
    fn features(&self) -> &'static [ProblemFeature] {
        &[ProblemFeature::Optimum]
    }
}

/// What is known before a pick.
pub struct AcquisitionContext<'a> {
    /// The fitted model.
    pub posterior: &'a dyn Posterior,
    /// The surrogate's conventions, which apply unless the acquisition's own settings override them.
    pub conventions: Conventions,
    /// The points to score.
    pub candidates: &'a Points,
    /// The smallest objective observed.
    pub best: f64,
    /// The threshold or the target, if one is sought.
    pub level: Option<f64>,
    /// The number of this pick, from 1. An optimiser also counts the experiments that it was only told of.
    pub step: usize,
    /// Which candidates can still be picked, if some cannot.
    pub available: Option<&'a [bool]>,
    /// The observations so far, in order. An optimiser gives them as its model sees them, with guesses for pending ones.
    pub history: Option<&'a Observations>,
}

impl<'a> AcquisitionContext<'a> {
    /// A context for scoring `candidates`.
    pub fn new(posterior: &'a dyn Posterior, conventions: Conventions, candidates: &'a Points, best: f64) -> Self {
        Self { posterior, conventions, candidates, best, level: None, step: 1, available: None, history: None }
    }

    /// The predictive of each candidate, unless the model is Gaussian.
    pub fn predictives(&self) -> Result<Option<Vec<Predictive>>> {
        (!self.posterior.is_gaussian()).then(|| Predictive::at(self.posterior, self.candidates)).transpose()
    }

    /// The mean and spread of each candidate. The spread is σ (without noise, if known), or √σ under `Spread::Sqrt`.
    pub fn beliefs(&self, spread: Option<Spread>) -> Result<impl Iterator<Item = (f64, f64)> + use<>> {
        let [means, spreads] =
            self.posterior.mean_and_spread(self.candidates, spread.unwrap_or(self.conventions.sd))?;
        Ok(means.into_iter().zip(spreads))
    }
}
