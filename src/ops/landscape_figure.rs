//! `landscape_figure`: the accuracy of each tuning grid over two of its hyperparameters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    formats::tables,
    presentation::{Heading, figure},
};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    report::figures::landscapes::{self, Landscape},
    settings::require,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LandscapeFigure {
    heading: Heading,
    /// One for each grid, in order.
    panels: Vec<Landscape>,
}

impl Component for LandscapeFigure {
    const NAME: &'static str = "landscape_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for LandscapeFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("grids")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let grids = inputs.many("grids").map(tables::read).collect::<Result<Vec<_>>>()?;
        require("panels", grids.len() == self.panels.len(), "hold one entry per grid")?;
        figure(self.heading.section(Vec::new()), landscapes::draw(&self.panels, &grids)?)
    }
}
