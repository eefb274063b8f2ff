//! VAR: pure exploration.

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{numeric::Rng, problem::ProblemFeature};

/// Scores a point by its σ.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LargestVariance {}

impl Component for LargestVariance {
    const NAME: &'static str = "var";
    const MODULE: &'static str = module_path!();
}

impl Rule for LargestVariance {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::Optimum, ProblemFeature::LevelSet], false)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(context.pointwise(|_, sd| sd))
    }
}
