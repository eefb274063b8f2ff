//! `synthetic_split`: a noisy pool and test set of a test function.

use calibo_base::{Result, component::Component, settings::within};
use calibo_core::{numeric::Seed, problem::SyntheticProblem};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::split;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SyntheticSplit {
    problem: String,
    dim: usize,
    seed: u64,
    pool: usize,
    test: usize,
    /// The noise's SD, as a share of the function's.
    noise: f64,
}

impl Component for SyntheticSplit {
    const NAME: &'static str = "synthetic_split";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        SyntheticProblem::new(&self.problem, self.dim)?;
        within("pool", self.pool, 1..=1_000_000)?;
        within("test", self.test, 1..=1_000_000)?;
        within("noise", self.noise, 0.0..=1000.0)
    }
}

impl Operation for SyntheticSplit {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let seed = Seed::of([&self.problem]).child(self.dim).child(self.seed);
        split::write(&SyntheticProblem::new(&self.problem, self.dim)?.split(self.pool, self.test, self.noise, seed)?)
    }
}
