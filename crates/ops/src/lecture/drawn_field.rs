//! The operation `drawn_field`.

use calibo_base::{
    Result,
    component::Component,
    settings::{positive, within},
    table::{Table, Values},
};
use calibo_core::{
    numeric::{Points, Seed, summary::linspace},
    surrogate::gp::{Belief, Hyperparameters, Kernel},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// A function drawn from a GP, on a grid over the unit square, as `x`, `y` and `f`.
///
/// Ports: none.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DrawnField {
    /// Points along each side.
    side: usize,
    /// `rbf` or `matern52`.
    #[schemars(with = "String")]
    kernel: Kernel,
    lengthscale: f64,
    seed: u64,
}

impl Component for DrawnField {
    const NAME: &'static str = "drawn_field";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("side", self.side, 2..=1000)?;
        positive("lengthscale", self.lengthscale)
    }
}

impl Operation for DrawnField {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let steps = linspace(0.0, 1.0, self.side);
        let points = Points::new(Array2::from_shape_fn((self.side * self.side, 2), |(point, input)| {
            steps[[point % self.side, point / self.side][input]]
        }));
        let prior = Belief::new(Hyperparameters::new(self.kernel, vec![self.lengthscale]), &points)?;
        let values = prior.draw(&mut Seed::of(["field"]).child(self.seed).rng());
        let columns = [("x", points.column(0).to_vec()), ("y", points.column(1).to_vec()), ("f", values)];
        table_files::pass_on(&Table::new(columns.map(|(name, cells)| (name, Values::Numbers(cells))))?, &[])
    }
}
