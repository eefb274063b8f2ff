//! VAR: pure exploration.

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation};
use crate::{component::Component, error::Result, numeric::Rng, problem::Twist};

/// σ.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LargestVariance {}

impl Component for LargestVariance {
    const NAME: &'static str = "var";
    const MODULE: &'static str = module_path!();
}

impl Rule for LargestVariance {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum, Twist::LevelSet], false)
    }

    fn scores(&self, situation: &Situation, _: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(situation.pointwise(|_, sd| sd))
    }
}
