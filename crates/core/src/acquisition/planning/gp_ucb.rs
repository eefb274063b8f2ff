//! GP-UCB (Srinivas, Krause, Kakade and Seeger 2010).

use std::f64::consts::PI;

use calibo_base::{
    Result,
    component::Component,
    settings::{positive, within},
};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{numeric::Rng, problem::ProblemFeature};

/// μ + √β·σ, with β = `scale`·2·ln(|D|·t²·π²/6δ).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GpUcb {
    /// A factor on β. It is 1 in the theorem, and 0.2 in the authors' experiments.
    pub scale: f64,
    /// δ, the probability that the theorem's bound fails.
    pub delta: f64,
}

impl Default for GpUcb {
    fn default() -> Self {
        Self { scale: 0.2, delta: 0.1 }
    }
}

impl Component for GpUcb {
    const NAME: &'static str = "gp-ucb";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("scale", self.scale)?;
        within("delta", self.delta, 1e-12..=1.0)
    }
}

impl Rule for GpUcb {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::Optimum], false)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        let points = context.domain.goals().len() as f64;
        let t = context.step as f64;
        let beta = self.scale * 2.0 * libm::log(points * t * t * PI * PI / (6.0 * self.delta));
        Ok(context.pointwise(|mean, sd| mean + beta.sqrt() * sd))
    }
}
