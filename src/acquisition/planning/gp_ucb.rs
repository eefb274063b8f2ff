//! GP-UCB (Srinivas, Krause, Kakade and Seeger 2010).

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation};
use crate::{
    component::Component,
    error::Result,
    numeric::Rng,
    problem::Twist,
    settings::{positive, within},
};

/// μ + √β·σ, with β = `scale`·2·ln(|D|·t²·π²/6δ).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GpUcb {
    /// The theorem has 1; its authors divide that by 5 in their experiments.
    pub scale: f64,
    /// δ.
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
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum], false)
    }

    fn scores(&self, situation: &Situation, _: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        let (points, t) = (situation.domain.goals().len() as f64, situation.step as f64);
        let beta = self.scale * 2.0 * libm::log(points * t * t * PI * PI / (6.0 * self.delta));
        Ok(situation.pointwise(|mean, sd| mean + beta.sqrt() * sd))
    }
}
