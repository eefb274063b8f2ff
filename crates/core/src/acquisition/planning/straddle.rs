//! The straddle heuristic (Bryan et al. 2005).

use calibo_base::{Error, Result, component::Component, settings::positive};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{
    acquisition::{Acquisition, AcquisitionContext},
    numeric::Rng,
    problem::ProblemFeature,
    surrogate::Spread,
};

/// Scores a point by 1.96σ − |μ − h|, where h is the threshold. It serves both as an acquisition and as a rule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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

impl Straddle {
    fn score(&self, mean: f64, sd: f64, threshold: f64) -> f64 {
        self.width * sd - (mean - threshold).abs()
    }

    /// Its score of each action for a level set, and otherwise the upper confidence bound of the same width.
    pub(crate) fn of_actions(&self, context: &RuleContext) -> Vec<f64> {
        context.pointwise(|mean, sd| match context.threshold {
            Some(threshold) => self.score(mean, sd, threshold),
            None => self.width * sd + mean,
        })
    }
}

impl Acquisition for Straddle {
    fn scores(&self, context: &AcquisitionContext, _: &mut Rng) -> Result<Vec<f64>> {
        let refusal = || Error::input("`straddle` needs a threshold").hint("for an optimum, choose ei, ucb or ts");
        let threshold = context.level.ok_or_else(refusal)?;
        Ok(context.beliefs(Some(Spread::Plain))?.map(|(mean, sd)| self.score(mean, sd, threshold)).collect())
    }

    fn features(&self) -> &'static [ProblemFeature] {
        &[ProblemFeature::LevelSet]
    }
}

impl Rule for Straddle {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, self.features(), false)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(self.of_actions(context))
    }
}
