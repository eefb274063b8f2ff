//! What stands behind each section of a page, from the engine's `graph.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const MOST_LINKED: usize = 6;

#[derive(Deserialize)]
pub struct Graph {
    /// The stage of each task on each port.
    pub ports: BTreeMap<String, Vec<String>>,
    pub stages: BTreeMap<String, Stage>,
}

#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub operation: String,
    pub tasks: usize,
    pub pinned: bool,
    pub inputs: Vec<String>,
    pub files: Vec<String>,
    pub published: Vec<String>,
}

impl Graph {
    pub fn from_json(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|cause| Error::failure(format!("cannot read the graph: {cause}")))
    }

    /// The stage's own numbers, or else the nearest that are published behind it.
    pub fn data(&self, stage: &str) -> Vec<&String> {
        let mut layer: Vec<&Stage> = self.stages.get(stage).into_iter().collect();
        while !layer.is_empty() {
            let files = layer.iter().flat_map(|stage| stage.published.iter().chain(&stage.files));
            let data: Vec<&String> = files.filter(|path| !path.starts_with("reports/")).take(MOST_LINKED).collect();
            if !data.is_empty() {
                return data;
            }
            layer = layer.iter().flat_map(|stage| &stage.inputs).filter_map(|name| self.stages.get(name)).collect();
        }
        Vec::new()
    }

    /// The stage's published files for reading.
    pub fn renderings(&self, stage: &str) -> Vec<&String> {
        self.stages
            .get(stage)
            .into_iter()
            .flat_map(|stage| &stage.published)
            .filter(|path| path.starts_with("reports/"))
            .collect()
    }
}

/// What a page says of the results behind it that earlier code computed, from the engine's `carried.json`.
pub fn carried_note(bytes: &[u8]) -> Result<String> {
    #[derive(Deserialize)]
    struct Carried {
        tasks: usize,
        checked: usize,
    }
    let Carried { tasks, checked } =
        serde_json::from_slice(bytes).map_err(|cause| Error::failure(format!("cannot read the graph: {cause}")))?;
    Ok(format!(
        "Earlier code computed {tasks} of the tasks behind this page. They were carried to today's code after a sample of \
         {checked} gave the same bytes under it, which is evidence and not proof. calibo audit gives the details."
    ))
}
