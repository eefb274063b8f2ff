//! What an acquisition is, and what it may look at.

use calibo_base::Result;

use crate::{
    numeric::{Points, Rng},
    surrogate::{Conventions, Posterior, Spread},
};

/// A rule that scores candidates, for minimisation.
pub trait Acquisition: Send + Sync {
    /// A score for every candidate. The largest is picked, and ties are broken at random.
    fn scores(&self, context: &AcquisitionContext, rng: &mut Rng) -> Result<Vec<f64>>;

    /// Whether its scores are the logarithms of gains. If they are, an optimiser divides each gain by its cost.
    fn scores_log_gains(&self) -> bool {
        false
    }
}

/// What is known before a pick.
#[non_exhaustive]
pub struct AcquisitionContext<'a> {
    /// The fitted model.
    pub posterior: &'a dyn Posterior,
    /// The surrogate's conventions, which apply unless the acquisition's own settings override them.
    pub conventions: Conventions,
    /// The points to score.
    pub candidates: &'a Points,
    /// The smallest objective observed.
    pub best: f64,
    /// Which candidates can still be picked, if some cannot.
    pub available: Option<&'a [bool]>,
}

impl<'a> AcquisitionContext<'a> {
    /// A context for scoring `candidates`.
    pub fn new(posterior: &'a dyn Posterior, conventions: Conventions, candidates: &'a Points, best: f64) -> Self {
        Self { posterior, conventions, candidates, best, available: None }
    }

    /// The mean and spread of each candidate. The spread is σ (without noise, if known), or √σ under `Spread::Sqrt`.
    pub fn beliefs(&self, spread: Option<Spread>) -> Result<impl Iterator<Item = (f64, f64)> + use<>> {
        let [means, spreads] =
            self.posterior.mean_and_spread(self.candidates, spread.unwrap_or(self.conventions.sd))?;
        Ok(means.into_iter().zip(spreads))
    }
}
