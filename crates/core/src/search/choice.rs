//! The step that chooses the next point, which Algorithm 1 and `Optimizer` share.

use calibo_base::{Error, Result};
use rand::RngExt;

use crate::{
    acquisition::{Acquisition, AcquisitionContext},
    numeric::{Rng, Seed},
};

/// The random streams of a search: one for the acquisition's draws, and one to break ties.
#[derive(Clone)]
pub(super) struct Chooser {
    draws: Rng,
    ties: Rng,
}

impl Chooser {
    pub fn new(seed: Seed) -> Self {
        Self { draws: seed.child("acquisition").rng(), ties: seed.child("ties").rng() }
    }

    /// Picks the available candidate that `acquisition` rates highest. With `costs`, it goes by the gain per unit cost.
    pub fn pick(
        &mut self,
        acquisition: &dyn Acquisition,
        context: &AcquisitionContext,
        available: &[bool],
        costs: Option<&[f64]>,
    ) -> Result<Option<usize>> {
        let mut scores = acquisition.scores(context, &mut self.draws)?;
        for (ln_gain, &cost) in scores.iter_mut().zip(costs.unwrap_or_default()) {
            *ln_gain -= libm::log(cost);
        }
        best_available(&scores, available, &mut self.ties)
    }
}

/// The available candidate with the largest score, if there is one. A tie is broken at random.
pub(super) fn best_available(scores: &[f64], available: &[bool], ties: &mut Rng) -> Result<Option<usize>> {
    if scores.len() != available.len() || scores.iter().any(|score| score.is_nan()) {
        return Err(Error::failure("the acquisition did not give a number for every candidate"));
    }
    let mut best = f64::NEG_INFINITY;
    let mut leaders = Vec::new();
    for (row, &score) in scores.iter().enumerate() {
        if score >= best && available[row] {
            if score > best {
                leaders.clear();
            }
            best = score;
            leaders.push(row);
        }
    }
    Ok((!leaders.is_empty()).then(|| leaders[ties.random_range(0..leaders.len())]))
}
