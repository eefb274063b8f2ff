//! Random search.

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Acquisition, AcquisitionContext};
use crate::{numeric::Rng, problem::ProblemFeature};

/// Every candidate ties, so any may be picked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RandomSearch {}

impl Component for RandomSearch {
    const NAME: &'static str = "random";
    const MODULE: &'static str = module_path!();
}

impl Acquisition for RandomSearch {
    fn scores(&self, context: &AcquisitionContext, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(vec![0.0; context.candidates.count()])
    }

    fn features(&self) -> &'static [ProblemFeature] {
        use ProblemFeature::{Fidelities, LevelSet, NoiseLevels, Optimum, SeveralObjectives, Target};
        &[Optimum, LevelSet, NoiseLevels, Fidelities, Target, SeveralObjectives]
    }
}
