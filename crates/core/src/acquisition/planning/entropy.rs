//! Entropy search (Hennig and Schuler 2012), by sampling as in Metzen (2016).

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{
    Capabilities, Rule, RuleContext, RuleState,
    representers::{MaximumStatistics, SampleSizes},
};
use crate::{numeric::Rng, problem::ProblemFeature};

/// The expected drop in the entropy of p*, the distribution of the maximiser.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EntropySearch {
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

impl Default for EntropySearch {
    fn default() -> Self {
        Self { representers: 25, samples: 1000, fantasies: 51, shortlist: 100, per_cost: false }
    }
}

impl Component for EntropySearch {
    const NAME: &'static str = "es";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.sample_sizes().check()
    }
}

impl Rule for EntropySearch {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(
            Self::NAME,
            &[ProblemFeature::Optimum, ProblemFeature::NoiseLevels, ProblemFeature::Fidelities],
            self.per_cost,
        )
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, rng: &mut Rng) -> Result<Vec<f64>> {
        Ok(self.sample_sizes().gains(context, self.per_cost, entropy, rng))
    }
}

impl EntropySearch {
    fn sample_sizes(&self) -> SampleSizes {
        let Self { representers, samples, fantasies, shortlist, .. } = *self;
        SampleSizes { representers, samples, fantasies, shortlist }
    }
}

fn entropy(statistics: &MaximumStatistics) -> f64 {
    statistics.shares.iter().filter(|&&share| share > 0.0).map(|&share| -share * libm::log(share)).sum()
}
