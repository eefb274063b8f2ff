//! `image_grid`: one training of an image classifier, scored after each epoch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{formats::examples, grid_design::Axes};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    training::neural::{Architecture, Images},
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageGrid {
    #[schemars(with = "String")]
    architecture: Architecture,
    axes: Axes,
    /// Which combination, from 0.
    index: usize,
    #[serde(default)]
    seed: u64,
}

impl Component for ImageGrid {
    const NAME: &'static str = "image_grid";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.axes.check(self.index)
    }
}

impl Operation for ImageGrid {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("examples")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let bytes = inputs.one("examples")?.read("images.data")?;
        let images: Images = examples::decode(&bytes)?;
        self.axes.rows(self.index, self.seed, |setting, rng| images.train(self.architecture, setting, rng))
    }
}
