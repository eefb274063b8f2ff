//! Minimum regret search (Metzen 2016).

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{
    Capabilities, Rule, RuleContext, RuleState,
    representers::{MaximumStatistics, SampleSizes},
};
use crate::{numeric::Rng, problem::ProblemFeature};

/// The expected drop in Σᵢ p*ᵢ·E[max f − fᵢ].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MinimumRegret {
    /// How many likely maximisers stand for the domain. Thompson sampling picks them.
    pub representers: usize,
    /// How many functions are sampled at the representers.
    pub samples: usize,
    /// How many possible results are simulated for each action.
    pub fantasies: usize,
    /// How many actions are scored, beside those at the representers.
    pub shortlist: usize,
    /// Whether the gain is divided by the cost.
    pub per_cost: bool,
}

impl Default for MinimumRegret {
    fn default() -> Self {
        Self { representers: 25, samples: 1000, fantasies: 51, shortlist: 100, per_cost: false }
    }
}

impl Component for MinimumRegret {
    const NAME: &'static str = "mrs";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.sample_sizes().check()
    }
}

impl Rule for MinimumRegret {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(
            Self::NAME,
            &[ProblemFeature::Optimum, ProblemFeature::NoiseLevels, ProblemFeature::Fidelities],
            self.per_cost,
        )
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, rng: &mut Rng) -> Result<Vec<f64>> {
        Ok(self.sample_sizes().gains(context, self.per_cost, regret, rng))
    }
}

impl MinimumRegret {
    fn sample_sizes(&self) -> SampleSizes {
        let Self { representers, samples, fantasies, shortlist, .. } = *self;
        SampleSizes { representers, samples, fantasies, shortlist }
    }
}

fn regret(statistics: &MaximumStatistics) -> f64 {
    statistics.shares.iter().zip(&statistics.means).map(|(share, mean)| share * (statistics.maximum - mean)).sum()
}
