//! Expected improvement among actions.

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{
    numeric::{Rng, improvement::ln_improvements},
    problem::ProblemFeature,
};

/// The logarithm of the expected improvement over the best measured mean.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Improvement {
    /// Whether the gain is divided by the cost.
    pub per_cost: bool,
}

impl Component for Improvement {
    const NAME: &'static str = "ei";
    const MODULE: &'static str = module_path!();
}

impl Rule for Improvement {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::Optimum], self.per_cost)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(context.ln_per_cost(self.per_cost, of_actions(context)))
    }
}

/// ln EI of each action.
pub(super) fn of_actions(context: &RuleContext) -> Vec<f64> {
    ln_improvements(&context.pointwise(|mean, sd| (mean - context.best) / sd), &context.pointwise(|_, sd| sd))
}
