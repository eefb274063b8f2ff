//! The operation `page`.

use std::collections::{BTreeMap, BTreeSet};

use calibo_base::{Error, Result, component::Component, settings::require};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::Heading;
use crate::render::{
    page::{Entry, LINEAGE, Report, Sheet, slug},
    section::Section,
    sources::{Graph, carried_note},
};

/// Tables, figures and prose as a report that opens offline.
///
/// Ports: `sections`*.
///
/// Files: `index.html`, `index.md` and perhaps `pages/`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Page {
    heading: Heading,
    /// For some of the sections' stages, the title of a chapter that begins there.
    #[serde(default)]
    chapters: BTreeMap<String, String>,
    /// For some of those stages, the title of a further page that begins there. The graph then gets a page too.
    #[serde(default)]
    pages: BTreeMap<String, String>,
    /// The titles of other reports in the same folder, by the names of their files without an ending. In Markdown,
    /// `index` stands for `README.md`.
    #[serde(default)]
    links: BTreeMap<String, String>,
}

impl Component for Page {
    const NAME: &'static str = "page";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        let names = BTreeSet::from_iter(self.pages.values().map(String::as_str).chain([LINEAGE, ""]).map(slug));
        require(
            "pages",
            names.len() == self.pages.len() + 2,
            &format!("have titles that differ, and none may be `{LINEAGE}`"),
        )
    }
}

impl Operation for Page {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("sections"), Port::Graph("graph")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let source = inputs.one("graph")?;
        let mut graph = Graph::from_json(&source.read("graph.json")?)?;
        if source.names().contains(&"software.json") {
            graph.add_software(&source.read("software.json")?)?;
        }
        let carried = source.names().contains(&"carried.json").then(|| carried_note(&source.read("carried.json")?));
        let head = self.heading.section(Vec::from_iter(carried.transpose()?));
        let mut sheets = Vec::new();
        let mut sheet = Sheet { title: head.title.clone(), entries: Vec::new() };
        let mut seen = BTreeSet::new();
        for (input, origin) in inputs.many("sections").zip(graph.ports.get("sections").into_iter().flatten()) {
            let stage = &origin.stage;
            let is_first = seen.insert(stage);
            if let Some(title) = self.pages.get(stage).filter(|_| is_first) {
                sheets.push(std::mem::replace(&mut sheet, Sheet { title: title.clone(), entries: Vec::new() }));
            }
            sheet.entries.push(Entry {
                chapter: self.chapters.get(stage).filter(|_| is_first).cloned(),
                section: Section::from_json(&input.read("section.json")?)?,
                origin: origin.clone(),
            });
        }
        if let Some(stage) = self.pages.keys().find(|stage| !seen.contains(stage)) {
            return Err(Error::unknown("section", stage, seen).context("in `pages`"));
        }
        sheets.push(sheet);
        sheets.extend((!self.pages.is_empty()).then(|| Sheet { title: LINEAGE.into(), entries: Vec::new() }));
        let files = Report { head, sheets, links: &self.links, graph }.files()?;
        Ok(files.into_iter().fold(Artifact::default(), |artifact, (name, text)| artifact.with(&name, text)))
    }
}
