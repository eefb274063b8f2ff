//! `scaling_figure`: the supplement's Figure 2, from a `scaling_simulation`.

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
    report::figures::scaling,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScalingFigure {
    heading: Heading,
}

impl Component for ScalingFigure {
    const NAME: &'static str = "scaling_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for ScalingFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let table = tables::read(inputs.one("table")?)?;
        let (svg, note) = scaling::draw(&table)?;
        figure(self.heading.section([table.notes(), &[note]].concat()), svg)
    }
}
