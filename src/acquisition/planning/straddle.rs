//! The straddle heuristic (Bryan et al. 2005).

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation};
use crate::{component::Component, error::Result, numeric::Rng, problem::Twist, settings::positive};

/// 1.96σ − |μ − h|.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Straddle {
    /// The factor of σ.
    pub width: f64,
}

impl Default for Straddle {
    fn default() -> Self {
        Self { width: 1.96 }
    }
}

impl Component for Straddle {
    const NAME: &'static str = "straddle";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("width", self.width)
    }
}

impl Rule for Straddle {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::LevelSet], false)
    }

    fn scores(&self, situation: &Situation, _: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(situation.pointwise(|mean, sd| self.width * sd - situation.margin(mean)))
    }
}
