//! The operation `news_grid`.

use calibo_base::{Result, component::Component};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_ops::unless_default::is_default;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    examples,
    grid_design::Axes,
    neural::{Recipe, Texts, require_optimised},
};

/// One training of a text classifier, scored after each epoch.
///
/// Ports: `examples`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewsGrid {
    axes: Axes,
    /// The number of the combination of hyperparameters to train, from 0.
    index: usize,
    #[serde(default)]
    seed: u64,
    /// Whether dropout stays on while validating.
    #[serde(default, skip_serializing_if = "is_default")]
    dropout_in_validation: bool,
    /// Whether every epoch has the same batches in the same order.
    #[serde(default, skip_serializing_if = "is_default")]
    keep_order: bool,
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

    fn identity(&self) -> Option<&'static str> {
        Some("index")
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        require_optimised()?;
        let texts: Texts = examples::decode(&inputs.one("examples")?.read("texts.data")?)?;
        let recipe = Recipe {
            dropout_twice: false,
            dropout_in_validation: self.dropout_in_validation,
            keep_order: self.keep_order,
        };
        self.axes.rows(self.index, self.seed, |setting, rng| texts.train(setting, recipe, rng))
    }
}
