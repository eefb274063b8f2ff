//! The stages and files that each section of a page comes from, read from the engine's `graph.json`.

use std::collections::BTreeMap;

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct Graph {
    pub ports: BTreeMap<String, Vec<Origin>>,
    pub stages: BTreeMap<String, Stage>,
}

/// Where the output of one task comes from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub stage: String,
    /// Its data, and what it publishes under `reports/`.
    pub files: Vec<String>,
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
    /// The packages and programs that its tasks used.
    #[serde(default)]
    pub software: Vec<String>,
}

impl Graph {
    pub fn from_json(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|cause| Error::failure(format!("cannot read the graph: {cause}")))
    }

    /// Adds the engine's `software.json`.
    pub fn add_software(&mut self, bytes: &[u8]) -> Result<()> {
        let mut software: BTreeMap<String, Vec<String>> =
            serde_json::from_slice(bytes).map_err(|cause| Error::failure(format!("cannot read the graph: {cause}")))?;
        self.stages.iter_mut().for_each(|(name, stage)| stage.software = software.remove(name).unwrap_or_default());
        Ok(())
    }
}

/// The page's note on results that were carried from earlier code, made from the engine's `carried.json`.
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
         {checked} such tasks, from the whole study, gave the same bytes under it, which is evidence and not proof. calibo audit gives the details."
    ))
}
