//! Random search among actions.

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation};
use crate::{component::Component, error::Result, numeric::Rng, problem::Twist};

/// Every action ties.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RandomAction {}

impl Component for RandomAction {
    const NAME: &'static str = "random";
    const MODULE: &'static str = module_path!();
}

impl Rule for RandomAction {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum, Twist::LevelSet, Twist::NoiseLevels, Twist::Fidelities], false)
    }

    fn scores(&self, situation: &Situation, _: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(situation.pointwise(|_, _| 0.0))
    }
}
