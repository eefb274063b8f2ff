//! Level set estimation (Gotovos, Casati, Hitz and Krause 2013).

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation};
use crate::{component::Component, error::Result, numeric::Rng, problem::Twist, settings::positive};

/// The ambiguity min(u − h, h − l) of the points that are not yet classified.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Lse {
    /// √β, so that u, l = μ ± `width`·σ.
    pub width: f64,
}

impl Default for Lse {
    fn default() -> Self {
        Self { width: 3.0 }
    }
}

impl Component for Lse {
    const NAME: &'static str = "lse";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("width", self.width)
    }
}

impl Rule for Lse {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::LevelSet], false)
    }

    fn review(&self, situation: &Situation, memory: &mut Memory) {
        memory.settle(situation, self.width);
    }

    fn scores(&self, situation: &Situation, memory: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        let mut scores = situation.pointwise(|mean, sd| self.width * sd - situation.margin(mean));
        for (score, action) in scores.iter_mut().zip(situation.domain.actions()) {
            if memory.open.binary_search(&action.point).is_err() {
                *score = f64::NEG_INFINITY;
            }
        }
        Ok(scores)
    }
}
