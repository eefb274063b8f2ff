//! The operation `tree_grid`.

use calibo_base::{
    Result,
    component::Component,
    table::{Table, Values},
};
use calibo_core::training::{
    examples::Examples,
    tree::{self, Criterion, Setting},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_ops::table_files;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The decision trees of one criterion and depth, over all leaf and split sizes.
///
/// Ports: `examples`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TreeGrid {
    #[schemars(with = "String")]
    criterion: Criterion,
    depth: usize,
    leaf_sizes: Vec<usize>,
    split_sizes: Vec<usize>,
}

impl Component for TreeGrid {
    const NAME: &'static str = "tree_grid";
    const MODULE: &'static str = module_path!();
}

impl Operation for TreeGrid {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("examples")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let [training, validation] = Examples::divide(&table_files::read(inputs.one("examples")?)?)?;
        let criterion = self.criterion;
        let depth = self.depth;
        let mut grid = Table::default();
        for &leaf_size in &self.leaf_sizes {
            for &split_size in &self.split_sizes {
                let accuracy =
                    tree::accuracy(&training, &validation, &Setting { criterion, depth, leaf_size, split_size })?;
                let sizes = [("depth", depth), ("leaf_size", leaf_size), ("split_size", split_size)]
                    .map(|(name, size)| (name, Values::Integers(vec![size as i64])));
                let label = ("criterion", Values::Texts(vec![format!("{criterion:?}").to_lowercase()]));
                grid.append(&Table::new(
                    [label].into_iter().chain(sizes).chain([("accuracy", Values::Numbers(vec![accuracy]))]),
                )?);
            }
        }
        table_files::pass_on(&grid, &[])
    }
}
