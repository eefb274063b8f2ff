//! `path_figure`: a field with its level set, and the measurements of each run on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    formats::tables,
    labels::Label,
    presentation::{Heading, figure},
};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    report::figures::paths,
    settings::require,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PathFigure {
    heading: Heading,
    /// The field's two inputs.
    inputs: [String; 2],
    objective: String,
    threshold: f64,
    /// The column whose value names a run, and the name for each value, in order.
    by: String,
    titles: Vec<Label>,
    /// Whether a line follows the order of the measurements.
    #[serde(default)]
    joined: bool,
}

impl Component for PathFigure {
    const NAME: &'static str = "path_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for PathFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("field"), Port::Many("runs")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (field, mut runs) = (tables::read(inputs.one("field")?)?, Vec::new());
        require("field", field.rows() > 0, "have rows")?;
        let all = tables::gather(inputs, "runs", true)?.0;
        let names = all.texts(&self.by)?;
        for title in &self.titles {
            let rows: Vec<usize> = (0..all.rows()).filter(|&row| title.covers(&names[row])).collect();
            runs.push((title.label.clone(), all.select(&rows)));
        }
        let columns = [&self.inputs[0], &self.inputs[1], &self.objective].map(String::as_str);
        figure(self.heading.section(Vec::new()), paths::draw(&field, columns, self.threshold, &runs, self.joined)?)
    }
}
