//! The operation `python_split`.

use calibo_base::{
    Result,
    component::{Component, Selected},
    settings::{canonical, require, within},
};
use calibo_core::{numeric::Seed, problem::Split};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::split;
use crate::programs::python::{Function, Python};

/// A noisy pool and test set of a user's Python function.
///
/// Ports: none.
///
/// Files: `pool.bin`, `test.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PythonSplit {
    /// The problem's name. Together with `seed`, it decides which points are drawn.
    problem: String,
    /// The function to minimise, as `FILE.py:NAME` or as a table. It gets `x`, with a row for each point.
    function: Value,
    /// The lower and the upper bound of each input.
    bounds: Vec<(f64, f64)>,
    seed: u64,
    pool: usize,
    test: usize,
    /// The noise's SD, as a share of the function's. The default is the paper's.
    #[serde(default = "a_tenth")]
    noise: f64,
}

fn a_tenth() -> f64 {
    0.1
}

impl Component for PythonSplit {
    const NAME: &'static str = "python_split";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        let are_sound = (1..=100).contains(&self.bounds.len()) && self.bounds.iter().all(|(low, high)| low < high);
        require("bounds", are_sound, "hold from 1 to 100 pairs of a lower and an upper bound")?;
        within("pool", self.pool, 1..=1_000_000)?;
        within("test", self.test, 1..=1_000_000)?;
        within("noise", self.noise, 0.0..=1000.0)
    }
}

impl PythonSplit {
    pub fn select(mut self) -> Result<Selected<dyn Operation>> {
        let Selected { settings, missing, .. } = chosen(&self.function).map_err(|error| error.under("function"))?;
        self.function = settings;
        Ok(Selected::<dyn Operation>::new(canonical(&self)?, Box::new(self)).lacking(missing))
    }
}

fn chosen(function: &Value) -> Result<Selected<Function>> {
    Python::of(function)?.problem()
}

impl Operation for PythonSplit {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let Self { ref problem, ref function, ref bounds, seed, pool, test, noise } = *self;
        // Each run has a process of its own, which ends with the run.
        let function = chosen(function)?.component;
        let seed = Seed::of([problem]).child(bounds.len()).child(seed);
        split::write(&Split::of_function(bounds, |points| function.at(points), [pool, test], noise, seed)?)
    }
}
