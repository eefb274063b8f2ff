//! `bo`: one run of Algorithm 1, or of a whole optimiser, on a split. `replay` adds predictions to such a run.

use std::sync::Arc;

use calibo_base::{
    Result,
    component::{Component, Registry, Selected},
    settings::{canonical, require, within},
};
use calibo_core::{
    acquisition::Acquisition,
    calibration::Levels,
    numeric::Seed,
    problem::ProblemFeature,
    search::{PoolOptimiser, PoolSearch, Start},
    surrogate::Surrogate,
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{split, trace};
use crate::{span::Span, unless_default::is_default};

/// One run of Algorithm 1 with a `surrogate` and an `acquisition`, or of a whole `optimiser`.
///
/// Ports: `split`.
///
/// Files: `records.bin`, `setting.bin` and perhaps `test_predictions.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bo {
    #[serde(default, skip_serializing_if = "Value::is_null")]
    surrogate: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    acquisition: Value,
    /// A Python class with `ask` and `tell`, in place of the surrogate and the acquisition.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    optimiser: Value,
    /// The run's seed. Runs with the same seed start from the same rows.
    seed: Value,
    start_rows: usize,
    /// Which rows of the pool the run starts from.
    #[serde(default, skip_serializing_if = "is_default")]
    start: StartRows,
    steps: usize,
    record_start: bool,
    levels: Span,
    /// The steps at which μ and σ on the test set are stored too, in `test_predictions.csv`. The start is step 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keep_predictions: Vec<usize>,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum StartRows {
    /// Rows that the run's seed draws.
    #[default]
    Random,
    /// The pool's first rows, so that another program can start from them too.
    First,
}

impl Component for Bo {
    const NAME: &'static str = "bo";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        for (key, part) in [("surrogate", &self.surrogate), ("acquisition", &self.acquisition)] {
            require(
                key,
                part.is_null() != self.optimiser.is_null(),
                "be given, unless an `optimiser` takes its place",
            )?;
        }
        let has_predictions = self.optimiser.is_null() || self.keep_predictions.is_empty();
        require("keep_predictions", has_predictions, "be empty for an optimiser, which predicts nothing")?;
        let recorded = usize::from(!self.record_start)..=self.steps;
        self.keep_predictions.iter().try_for_each(|&step| within("keep_predictions", step, recorded.clone()))?;
        self.levels.check("levels")
    }
}

/// What a run can select.
#[derive(Clone)]
pub struct Parts {
    pub surrogates: Arc<Registry<dyn Surrogate>>,
    pub acquisitions: Arc<Registry<dyn Acquisition>>,
    pub optimisers: Arc<Registry<dyn PoolOptimiser>>,
}

impl Bo {
    pub fn select(mut self, parts: &Parts) -> Result<Selected<dyn Operation>> {
        if self.optimiser.is_null() {
            return self.with_model(parts, |run| Box::new(run));
        }
        let chosen = parts.optimisers.select(&self.optimiser).map_err(|error| error.under("optimiser"))?;
        self.optimiser = chosen.settings;
        let run = OptimiserRun {
            search: self.search()?,
            parts: parts.clone(),
            optimiser: self.optimiser.clone(),
            seed: Seed::of([&self.seed]),
        };
        let selected = Selected::<dyn Operation>::new(canonical(&self)?, Box::new(run));
        Ok(selected.reaching(chosen.code).lacking(chosen.missing.map(|error| error.under("optimiser"))))
    }

    fn with_model(
        mut self,
        parts: &Parts,
        operation: fn(Run) -> Box<dyn Operation>,
    ) -> Result<Selected<dyn Operation>> {
        let surrogate = parts.surrogates.select(&self.surrogate).map_err(|error| error.under("surrogate"))?;
        let acquisition = parts.acquisitions.select(&self.acquisition).map_err(|error| error.under("acquisition"))?;
        let seeks_optimum = acquisition.component.features().contains(&ProblemFeature::Optimum);
        require("acquisition", seeks_optimum, "seek an optimum, as ei, ucb and ts do")?;
        let observations = self.start_rows.saturating_add(self.steps);
        surrogate.component.check_size(observations).map_err(|error| error.under("steps"))?;
        (self.surrogate, self.acquisition) = (surrogate.settings, acquisition.settings);
        let run = Run {
            search: self.search()?,
            parts: parts.clone(),
            surrogate: self.surrogate.clone(),
            acquisition: self.acquisition.clone(),
            seed: Seed::of([&self.seed]),
        };
        let selected = Selected::new(canonical(&self)?, operation(run));
        let missing = surrogate.missing.map(|error| error.under("surrogate"));
        let missing = missing.or(acquisition.missing.map(|error| error.under("acquisition")));
        Ok(selected.reaching([surrogate.code, acquisition.code].concat()).lacking(missing))
    }

    fn search(&self) -> Result<PoolSearch> {
        Ok(PoolSearch {
            start: match self.start {
                StartRows::Random => Start::Random(self.start_rows),
                StartRows::First => Start::First(self.start_rows),
            },
            steps: self.steps,
            record_start: self.record_start,
            levels: Levels::new(self.levels.values())?,
            keep_predictions: self.keep_predictions.clone(),
        })
    }
}

struct Run {
    search: PoolSearch,
    parts: Parts,
    /// Each run builds its surrogate and its acquisition from these settings, so that any process ends with the run.
    surrogate: Value,
    acquisition: Value,
    seed: Seed,
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("split")]
    }

    fn identity(&self) -> Option<&'static str> {
        Some("seed")
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let split = split::read(inputs.one("split")?)?;
        let surrogate = self.parts.surrogates.select(&self.surrogate)?.component;
        let acquisition = self.parts.acquisitions.select(&self.acquisition)?.component;
        trace::write(&self.search.run(&split, &*surrogate, &*acquisition, self.seed)?, &split)
    }
}

struct OptimiserRun {
    search: PoolSearch,
    parts: Parts,
    optimiser: Value,
    seed: Seed,
}

impl Operation for OptimiserRun {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("split")]
    }

    fn identity(&self) -> Option<&'static str> {
        Some("seed")
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let split = split::read(inputs.one("split")?)?;
        let optimiser = self.parts.optimisers.select(&self.optimiser)?.component;
        trace::write(&self.search.run_optimiser(&split, &*optimiser, self.seed)?, &split)
    }
}

/// A run's predictions at the steps in `keep_predictions`. Its other parameters are those of the run.
///
/// Ports: `split`, `trace`.
///
/// Files: the trace, with `test_predictions.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Replay(Bo);

impl Component for Replay {
    const NAME: &'static str = "replay";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require("keep_predictions", !self.0.keep_predictions.is_empty(), "list the steps to predict at")?;
        self.0.check()
    }
}

impl Replay {
    pub fn select(self, parts: &Parts) -> Result<Selected<dyn Operation>> {
        self.0.with_model(parts, |run| Box::new(Replaying(run)))
    }
}

struct Replaying(Run);

impl Operation for Replaying {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("split"), Port::One("trace")]
    }

    fn identity(&self) -> Option<&'static str> {
        Some("seed")
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let Run { search, parts, surrogate, seed, .. } = &self.0;
        let (split, (earlier, _)) = (split::read(inputs.one("split")?)?, trace::read(inputs.one("trace")?)?);
        trace::write(&search.replay(&split, &*parts.surrogates.select(surrogate)?.component, earlier, *seed)?, &split)
    }
}
