//! Expected improvement among actions.

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation};
use crate::{acquisition::ei::ln_improvements, component::Component, error::Result, numeric::Rng, problem::Twist};

/// The logarithm of the expected improvement over the best measured mean.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Improvement {
    /// Whether the gain is divided by the cost.
    pub per_cost: bool,
}

impl Component for Improvement {
    const NAME: &'static str = "ei";
    const MODULE: &'static str = module_path!();
}

impl Rule for Improvement {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum], self.per_cost)
    }

    fn scores(&self, situation: &Situation, _: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(situation.ln_per_cost(self.per_cost, of_actions(situation)))
    }
}

/// ln EI of each action.
pub(super) fn of_actions(situation: &Situation) -> Vec<f64> {
    ln_improvements(&situation.pointwise(|mean, sd| (mean - situation.best) / sd), &situation.pointwise(|_, sd| sd))
}
