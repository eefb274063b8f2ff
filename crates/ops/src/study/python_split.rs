//! `python_split`: a noisy pool and test set of a user's Python function.

use calibo_base::{
    Result,
    component::{Component, Selected},
    settings::{self, canonical, require, within},
};
use calibo_core::{numeric::Seed, problem::Split};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::split;
use crate::programs::python::{Function, Python};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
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
        let choice =
            if self.function.is_string() { json!({ "function": self.function }) } else { self.function.take() };
        let python = settings::parse::<Python>(&choice).and_then(|python| python.check().map(|()| python));
        let chosen = python.and_then(|python| python.select(Box::new)).map_err(|error| error.under("function"))?;
        self.function = chosen.settings;
        let settings = canonical(&self)?;
        let run = Run { settings: self, function: *chosen.component };
        Ok(Selected::<dyn Operation>::new(settings, Box::new(run)).lacking(chosen.missing))
    }
}

struct Run {
    settings: PythonSplit,
    function: Function,
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let PythonSplit { ref problem, ref bounds, seed, pool, test, noise, .. } = self.settings;
        let function = self.function.fresh();
        let seed = Seed::of([problem]).child(bounds.len()).child(seed);
        split::write(&Split::of_function(bounds, |points| function.at(points), [pool, test], noise, seed)?)
    }
}
