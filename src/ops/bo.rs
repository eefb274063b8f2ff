//! `bo`: one run of Algorithm 1 on a split.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    formats::{split, trace},
    span::Span,
};
use crate::{
    acquisition::Acquisition,
    calibration::Levels,
    component::{Component, Registry, Selected},
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    numeric::Seed,
    search::{PoolSearch, Start},
    settings::canonical,
    surrogate::Surrogate,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bo {
    surrogate: Value,
    acquisition: Value,
    /// The run's identity. Runs that share it start from the same rows.
    seed: Value,
    start_rows: usize,
    steps: usize,
    record_start: bool,
    levels: Span,
}

impl Component for Bo {
    const NAME: &'static str = "bo";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.levels.check("levels")
    }
}

impl Bo {
    pub fn select(
        mut self,
        surrogates: &Arc<Registry<dyn Surrogate>>,
        acquisitions: &Registry<dyn Acquisition>,
    ) -> Result<Selected<dyn Operation>> {
        let surrogate = surrogates.select(&self.surrogate).map_err(|error| error.under("surrogate"))?;
        let acquisition = acquisitions.select(&self.acquisition).map_err(|error| error.under("acquisition"))?;
        (self.surrogate, self.acquisition) = (surrogate.settings, acquisition.settings);
        let Self { steps, record_start, .. } = self;
        let run = Run {
            search: PoolSearch {
                start: Start::Random(self.start_rows),
                steps,
                record_start,
                levels: Levels::new(self.levels.values())?,
            },
            surrogates: surrogates.clone(),
            surrogate: self.surrogate.clone(),
            acquisition: acquisition.component,
            seed: Seed::of([&self.seed]),
        };
        Ok(Selected {
            component: Box::new(run),
            settings: canonical(&self)?,
            code: [surrogate.code, acquisition.code].concat(),
            missing: surrogate.missing.map(|error| error.under("surrogate")),
        })
    }
}

struct Run {
    search: PoolSearch,
    surrogates: Arc<Registry<dyn Surrogate>>,
    /// Each run builds its own, so that a process behind it ends with the run.
    surrogate: Value,
    acquisition: Box<dyn Acquisition>,
    seed: Seed,
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("split")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let split = split::read(inputs.one("split")?)?;
        let surrogate = self.surrogates.select(&self.surrogate)?.component;
        trace::write(&self.search.run(&split, &*surrogate, &*self.acquisition, self.seed)?, &split)
    }
}
