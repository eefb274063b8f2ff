//! `bo`: one run of Algorithm 1 on a split.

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
    search::{PoolSearch, Start},
    surrogate::Surrogate,
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{split, trace};
use crate::{span::Span, unless_default::is_default};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bo {
    surrogate: Value,
    acquisition: Value,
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
        let recorded = usize::from(!self.record_start)..=self.steps;
        self.keep_predictions.iter().try_for_each(|&step| within("keep_predictions", step, recorded.clone()))?;
        self.levels.check("levels")
    }
}

impl Bo {
    pub fn select(
        mut self,
        surrogates: &Arc<Registry<dyn Surrogate>>,
        acquisitions: &Arc<Registry<dyn Acquisition>>,
    ) -> Result<Selected<dyn Operation>> {
        let surrogate = surrogates.select(&self.surrogate).map_err(|error| error.under("surrogate"))?;
        let acquisition = acquisitions.select(&self.acquisition).map_err(|error| error.under("acquisition"))?;
        let seeks_optimum = acquisition.component.features().contains(&ProblemFeature::Optimum);
        require("acquisition", seeks_optimum, "seek an optimum, as ei, ucb and ts do")?;
        let observations = self.start_rows.saturating_add(self.steps);
        surrogate.component.check_size(observations).map_err(|error| error.under("steps"))?;
        (self.surrogate, self.acquisition) = (surrogate.settings, acquisition.settings);
        let search = PoolSearch {
            start: match self.start {
                StartRows::Random => Start::Random(self.start_rows),
                StartRows::First => Start::First(self.start_rows),
            },
            steps: self.steps,
            record_start: self.record_start,
            levels: Levels::new(self.levels.values())?,
            keep_predictions: self.keep_predictions.clone(),
        };
        let run = Run {
            search,
            surrogates: surrogates.clone(),
            surrogate: self.surrogate.clone(),
            acquisitions: acquisitions.clone(),
            acquisition: self.acquisition.clone(),
            seed: Seed::of([&self.seed]),
        };
        let selected = Selected::<dyn Operation>::new(canonical(&self)?, Box::new(run));
        let missing = surrogate.missing.map(|error| error.under("surrogate"));
        let missing = missing.or(acquisition.missing.map(|error| error.under("acquisition")));
        Ok(selected.reaching([surrogate.code, acquisition.code].concat()).lacking(missing))
    }
}

struct Run {
    search: PoolSearch,
    surrogates: Arc<Registry<dyn Surrogate>>,
    acquisitions: Arc<Registry<dyn Acquisition>>,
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
        let surrogate = self.surrogates.select(&self.surrogate)?.component;
        let acquisition = self.acquisitions.select(&self.acquisition)?.component;
        trace::write(&self.search.run(&split, &*surrogate, &*acquisition, self.seed)?, &split)
    }
}
