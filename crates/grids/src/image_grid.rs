//! The operation `image_grid`.

use calibo_base::{
    Result,
    component::Component,
    settings::{positive, within},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_ops::unless_default::is_default;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    examples,
    grid_design::Axes,
    neural::{Architecture, Images, Normalisation, Recipe, require_optimised},
};

/// One training of an image classifier, scored after each epoch.
///
/// Ports: `examples`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageGrid {
    #[schemars(with = "String")]
    architecture: Architecture,
    axes: Axes,
    /// The number of the combination of hyperparameters to train, from 0.
    index: usize,
    #[serde(default)]
    seed: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    normalisation: Normalisation,
    /// Whether dropout is applied twice to the hidden units, with independent masks.
    #[serde(default, skip_serializing_if = "is_default")]
    dropout_twice: bool,
    /// Whether dropout stays on while validating.
    #[serde(default, skip_serializing_if = "is_default")]
    dropout_in_validation: bool,
}

impl Component for ImageGrid {
    const NAME: &'static str = "image_grid";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        if let Normalisation::Fixed { mean, sd } = self.normalisation {
            let check = within("mean", mean, 0.0..=1.0).and(positive("sd", sd));
            check.map_err(|error| error.under("fixed").under("normalisation"))?;
        }
        self.axes.check(self.index)
    }
}

impl Operation for ImageGrid {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("examples")]
    }

    fn identity(&self) -> Option<&'static str> {
        Some("index")
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        require_optimised()?;
        let bytes = inputs.one("examples")?.read("images.data")?;
        let images: Images = examples::decode(&bytes)?;
        let recipe = Recipe {
            dropout_twice: self.dropout_twice,
            dropout_in_validation: self.dropout_in_validation,
            keep_order: false,
        };
        self.axes.rows(self.index, self.seed, |setting, rng| {
            images.train(self.architecture, self.normalisation, setting, recipe, rng)
        })
    }
}
