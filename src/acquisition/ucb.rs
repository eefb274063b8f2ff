//! The confidence bound (Srinivas et al. 2010), with a fixed β.

use serde::{Deserialize, Serialize};

use super::{Acquisition, Outlook};
use crate::{component::Component, error::Result, numeric::Rng, settings::require, surrogate::Spread};

/// −μ + √β·s.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UpperConfidenceBound {
    /// β, 1 by default.
    pub beta: f64,
    /// The SD that it sees; by default, the surrogate's convention.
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
    fn scores(&self, outlook: &Outlook, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(outlook.beliefs(self.sd)?.map(|(mean, sd)| self.beta.sqrt() * sd - mean).collect())
    }
}
