//! `news_grid`: one training of a text classifier, scored after each epoch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{formats::examples, grid_design::Axes};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    training::neural::Texts,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewsGrid {
    axes: Axes,
    /// Which combination, from 0.
    index: usize,
    #[serde(default)]
    seed: u64,
}

impl Component for NewsGrid {
    const NAME: &'static str = "news_grid";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.axes.check(self.index)
    }
}

impl Operation for NewsGrid {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("examples")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let texts: Texts = examples::decode(&inputs.one("examples")?.read("texts.data")?)?;
        self.axes.rows(self.index, self.seed, |setting, rng| texts.train(setting, rng))
    }
}
