//! Random search among actions.

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{numeric::Rng, problem::ProblemFeature};

/// Gives every action the same score, so the pick is random.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RandomAction {}

impl Component for RandomAction {
    const NAME: &'static str = "random";
    const MODULE: &'static str = module_path!();
}

impl Rule for RandomAction {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(
            Self::NAME,
            &[
                ProblemFeature::Optimum,
                ProblemFeature::LevelSet,
                ProblemFeature::NoiseLevels,
                ProblemFeature::Fidelities,
            ],
            false,
        )
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(context.pointwise(|_, _| 0.0))
    }
}
