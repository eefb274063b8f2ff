//! Entropy search (Hennig and Schuler 2012), by sampling as in Metzen (2016).

use serde::{Deserialize, Serialize};

use super::{
    Abilities, Memory, Rule, Situation,
    representers::{Effort, Tally},
};
use crate::{component::Component, error::Result, numeric::Rng, problem::Twist};

/// The expected drop in the entropy of p*, the distribution of the maximiser.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EntropySearch {
    /// How many likely maximisers stand for the domain. Thompson sampling picks them.
    pub representers: usize,
    /// How many functions are sampled there.
    pub samples: usize,
    /// How many of an action's results are tried.
    pub fantasies: usize,
    /// How many actions are scored, beside those at the representers.
    pub shortlist: usize,
    /// Whether the gain is divided by the cost.
    pub per_cost: bool,
}

impl Default for EntropySearch {
    fn default() -> Self {
        Self { representers: 25, samples: 1000, fantasies: 51, shortlist: 100, per_cost: false }
    }
}

impl Component for EntropySearch {
    const NAME: &'static str = "es";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.effort().check()
    }
}

impl Rule for EntropySearch {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum, Twist::NoiseLevels, Twist::Fidelities], self.per_cost)
    }

    fn scores(&self, situation: &Situation, _: &Memory, rng: &mut Rng) -> Result<Vec<f64>> {
        Ok(self.effort().gains(situation, self.per_cost, entropy, rng))
    }
}

impl EntropySearch {
    fn effort(&self) -> Effort {
        let Self { representers, samples, fantasies, shortlist, .. } = *self;
        Effort { representers, samples, fantasies, shortlist }
    }
}

fn entropy(tally: &Tally) -> f64 {
    tally.shares.iter().filter(|&&share| share > 0.0).map(|&share| -share * libm::log(share)).sum()
}
