//! What tables, figures and the page have in common.

use calibo_base::{Result, table::Table};
use calibo_engine::operation::{Artifact, Inputs};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    render::{pdf, raster, section::Section},
    table_files,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Heading {
    title: String,
    #[serde(default)]
    caption: String,
    /// Notes that are shown after those that come with the data. Empty ones are left out.
    #[serde(default)]
    notes: Vec<String>,
    /// Whether the notes that come with the data are left out, as when each row has its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    own_notes_only: bool,
    /// The profile. It and `overrides` are shown last, so that every table and figure says where it came from.
    #[serde(default)]
    profile: String,
    #[serde(default)]
    overrides: String,
}

impl Heading {
    pub fn section(&self, data_notes: Vec<String>) -> Section {
        let mut notes = if self.own_notes_only { Vec::new() } else { data_notes };
        notes.extend(self.notes.iter().filter(|note| !note.is_empty()).cloned());
        let variant = [("Profile", &self.profile), ("Overrides", &self.overrides)];
        notes.extend(
            variant.into_iter().filter(|(_, value)| !value.is_empty()).map(|(what, value)| format!("{what}: {value}.")),
        );
        Section { title: self.title.clone(), caption: self.caption.clone(), notes, ..Section::default() }
    }
}

pub fn figure(section: Section, svg: String) -> Result<Artifact> {
    let tree = raster::tree(&svg)?;
    let artifact = Artifact::default().with("figure.png", raster::png(&tree)?).with("figure.pdf", pdf::pdf(&tree)?);
    let artifact = artifact.with("figure.svg", svg.clone());
    Ok(artifact.with("section.json", Section { svg: Some(svg), ..section }.to_json()?))
}

/// A figure of the table on the port `table`. `draw` returns the SVG and a note.
pub fn figure_of_table(
    heading: &Heading,
    inputs: &Inputs,
    draw: fn(&Table) -> Result<(String, String)>,
) -> Result<Artifact> {
    let table = table_files::read(inputs.one("table")?)?;
    let (svg, note) = draw(&table)?;
    figure(heading.section([table.notes(), &[note]].concat()), svg)
}
