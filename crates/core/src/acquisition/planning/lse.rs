//! Level set estimation (Gotovos, Casati, Hitz and Krause 2013).

use calibo_base::{Result, component::Component, settings::positive};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState, Straddle};
use crate::{numeric::Rng, problem::ProblemFeature};

/// The ambiguity min(u − h, h − l) of the points that are not yet classified.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::LevelSet], false)
    }

    fn review(&self, context: &RuleContext, state: &mut RuleState) {
        state.settle(context, self.width);
    }

    fn scores(&self, context: &RuleContext, state: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        let mut scores = Straddle { width: self.width }.of_actions(context);
        for (score, action) in scores.iter_mut().zip(context.domain.actions()) {
            if state.open.binary_search(&action.point).is_err() {
                *score = f64::NEG_INFINITY;
            }
        }
        Ok(scores)
    }
}
