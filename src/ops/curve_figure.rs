//! `curve_figure`: the supplement's Figure 1, from a `curve_simulation`.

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
    report::figures::curves,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CurveFigure {
    heading: Heading,
}

impl Component for CurveFigure {
    const NAME: &'static str = "curve_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for CurveFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let table = tables::read(inputs.one("table")?)?;
        let (svg, note) = curves::draw(&table)?;
        figure(self.heading.section([table.notes(), &[note]].concat()), svg)
    }
}
