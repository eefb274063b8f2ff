//! `page`: tables and figures on one page that opens offline.

use std::collections::BTreeMap;

use calibo_base::{Result, component::Component};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::Heading;
use crate::render::{
    page::{self, Entry},
    section::Section,
    sources::{Graph, carried_note},
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Page {
    heading: Heading,
    /// For some of the sections' stages, the title of a chapter that begins there.
    #[serde(default)]
    chapters: BTreeMap<String, String>,
}

impl Component for Page {
    const NAME: &'static str = "page";
    const MODULE: &'static str = module_path!();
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
        let mut entries = Vec::<Entry>::new();
        for (input, stage) in inputs.many("sections").zip(graph.ports.get("sections").into_iter().flatten()) {
            let chapter =
                self.chapters.get(stage).filter(|_| entries.iter().all(|entry| entry.stage != *stage)).cloned();
            entries.push(Entry {
                chapter,
                section: Section::from_json(&input.read("section.json")?)?,
                stage: stage.clone(),
            });
        }
        let carried = source.names().contains(&"carried.json").then(|| carried_note(&source.read("carried.json")?));
        let head = self.heading.section(Vec::from_iter(carried.transpose()?));
        let html = page::html(&head, &entries, &graph)?;
        Ok(Artifact::default().with("index.html", html).with("index.md", page::markdown(&head, &entries, &graph)))
    }
}
