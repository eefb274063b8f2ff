//! The straddle heuristic (Bryan et al. 2005).

use calibo_base::{Result, component::Component, settings::positive};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{numeric::Rng, problem::ProblemFeature};

/// Scores a point by 1.96σ − |μ − h|, where h is the threshold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Straddle {
    /// The multiplier of σ, 1.96 by default.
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
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::LevelSet], false)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(context.pointwise(|mean, sd| self.width * sd - context.margin(mean)))
    }
}
