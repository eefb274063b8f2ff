//! The operation `synthetic_split`.

use calibo_base::{Result, component::Component, settings::within};
use calibo_core::{numeric::Seed, problem::SyntheticProblem};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::split;
use crate::unless_default::is_default;

/// A noisy pool and test set of a test function.
///
/// Ports: none.
///
/// Files: `pool.bin`, `test.bin`.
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
    /// Whose random numbers are drawn.
    #[serde(default, skip_serializing_if = "is_default")]
    stream: Stream,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Stream {
    /// Each problem and seed has numbers of its own.
    #[default]
    Independent,
    /// Those of Foldager et al., which all problems share for a seed. Their starting rows come first in the pool.
    Authors { start_rows: usize },
}

impl Component for SyntheticSplit {
    const NAME: &'static str = "synthetic_split";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        SyntheticProblem::new(&self.problem, self.dim)?;
        within("pool", self.pool, 1..=1_000_000)?;
        within("test", self.test, 1..=1_000_000)?;
        if let Stream::Authors { start_rows } = self.stream {
            within("seed", self.seed, 0..=u32::MAX.into())?;
            within("start_rows", start_rows, 0..=self.pool).map_err(|error| error.under("authors").under("stream"))?;
        }
        within("noise", self.noise, 0.0..=1000.0)
    }
}

impl Operation for SyntheticSplit {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let Self { dim, seed, pool, test, noise, .. } = *self;
        let problem = SyntheticProblem::new(&self.problem, dim)?;
        split::write(&match self.stream {
            Stream::Independent => {
                problem.split(pool, test, noise, Seed::of([&self.problem]).child(dim).child(seed))?
            }
            Stream::Authors { start_rows } => problem.authors_split(pool, test, noise, start_rows, seed as u32)?,
        })
    }
}
