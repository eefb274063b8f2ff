//! The operation `plot`.

use calibo_base::{Result, component::Component};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::{Heading, figure};
use crate::{render::plot::Plot, table_files};

/// A figure of lines, dots and intervals from tables.
///
/// Ports: `tables`*.
///
/// Files: `figure.svg`, `.png` and `.pdf`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlotFigure {
    heading: Heading,
    plot: Plot,
}

impl Component for PlotFigure {
    const NAME: &'static str = "plot";
    const MODULE: &'static str = module_path!();
}

impl Operation for PlotFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("tables")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (table, notes) = table_files::gather(inputs, "tables", true)?;
        let section = self.heading.section(notes);
        let svg = self.plot.draw(&table, &section.title)?;
        figure(section, svg)
    }
}
