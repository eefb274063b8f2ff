//! What an acquisition is, and what it may look at.

use crate::{
    error::Result,
    numeric::{Points, Rng},
    surrogate::{Conventions, Posterior, Spread},
};

/// A rule that scores candidates, for minimisation.
pub trait Acquisition: Send + Sync {
    /// A score for every candidate. The largest is picked, and ties are broken at random.
    fn scores(&self, outlook: &Outlook, rng: &mut Rng) -> Result<Vec<f64>>;
}

/// What is known before a pick.
#[non_exhaustive]
pub struct Outlook<'a> {
    /// The fitted model.
    pub posterior: &'a dyn Posterior,
    /// How to read it, where a rule's settings don't say.
    pub conventions: Conventions,
    /// The points to score.
    pub candidates: &'a Points,
    /// The smallest objective observed.
    pub best: f64,
}

impl<'a> Outlook<'a> {
    /// An outlook on `candidates`.
    pub fn new(posterior: &'a dyn Posterior, conventions: Conventions, candidates: &'a Points, best: f64) -> Self {
        Self { posterior, conventions, candidates, best }
    }

    /// μ and s of each candidate, with s the latent σ if there is one, or its square root.
    pub fn beliefs(&self, spread: Option<Spread>) -> Result<impl Iterator<Item = (f64, f64)> + use<>> {
        let prediction = self.posterior.predict(self.candidates)?;
        let mut sd = prediction.latent_sd.unwrap_or(prediction.sd);
        if spread.unwrap_or(self.conventions.sd) == Spread::Sqrt {
            sd.iter_mut().for_each(|sd| *sd = sd.sqrt());
        }
        Ok(prediction.mean.into_iter().zip(sd))
    }
}
