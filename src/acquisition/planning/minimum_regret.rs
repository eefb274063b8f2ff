//! Minimum regret search (Metzen 2016).

use serde::{Deserialize, Serialize};

use super::{
    Abilities, Memory, Rule, Situation,
    representers::{Effort, Tally},
};
use crate::{component::Component, error::Result, numeric::Rng, problem::Twist};

/// The expected drop in Σᵢ p*ᵢ·E[max f − fᵢ].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MinimumRegret {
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

impl Default for MinimumRegret {
    fn default() -> Self {
        Self { representers: 25, samples: 1000, fantasies: 51, shortlist: 100, per_cost: false }
    }
}

impl Component for MinimumRegret {
    const NAME: &'static str = "mrs";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.effort().check()
    }
}

impl Rule for MinimumRegret {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum, Twist::NoiseLevels, Twist::Fidelities], self.per_cost)
    }

    fn scores(&self, situation: &Situation, _: &Memory, rng: &mut Rng) -> Result<Vec<f64>> {
        Ok(self.effort().gains(situation, self.per_cost, regret, rng))
    }
}

impl MinimumRegret {
    fn effort(&self) -> Effort {
        let Self { representers, samples, fantasies, shortlist, .. } = *self;
        Effort { representers, samples, fantasies, shortlist }
    }
}

fn regret(tally: &Tally) -> f64 {
    tally.shares.iter().zip(&tally.means).map(|(share, mean)| share * (tally.maximum - mean)).sum()
}
