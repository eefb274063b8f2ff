//! The confidence bound (Srinivas et al. 2010), with a fixed β.

use calibo_base::{Result, component::Component, settings::require};
use serde::{Deserialize, Serialize};

use super::{Acquisition, AcquisitionContext};
use crate::{numeric::Rng, surrogate::Spread};

/// Scores a candidate by −μ + √β·s, where s is σ or √σ. For a model that is not Gaussian, the score is minus its
/// quantile at the level Φ(−√β).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UpperConfidenceBound {
    /// β, 1 by default.
    pub beta: f64,
    /// Whether s is σ or √σ. The default is the surrogate's convention.
    pub sd: Option<Spread>,
}

impl Default for UpperConfidenceBound {
    fn default() -> Self {
        Self { beta: 1.0, sd: None }
    }
}

impl Component for UpperConfidenceBound {
    const NAME: &'static str = "ucb";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require("beta", self.beta >= 0.0, "not be negative")
    }
}

impl Acquisition for UpperConfidenceBound {
    fn scores(&self, context: &AcquisitionContext, _: &mut Rng) -> Result<Vec<f64>> {
        if let Some(predictives) = context.predictives()? {
            return Ok(predictives.iter().map(|own| -own.value(-self.beta.sqrt())).collect());
        }
        Ok(context.beliefs(self.sd)?.map(|(mean, sd)| self.beta.sqrt() * sd - mean).collect())
    }
}
