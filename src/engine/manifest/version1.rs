//! Manifests of version 1, which list every task in `manifest.json` and the code of whole stages only.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::part::{Entry, Group, Part, Provenance};
use crate::engine::{
    code::{Code, Listing},
    digest::Digest,
};

#[derive(Debug, Clone, Deserialize)]
pub struct Stage {
    platform: String,
    parameters: BTreeMap<String, String>,
    code: Listing,
    tasks: BTreeMap<String, Task>,
}

#[derive(Debug, Clone, Deserialize)]
struct Task {
    key: Digest,
    output: Digest,
}

/// One part for each stage.
pub fn parts(stages: BTreeMap<String, Stage>) -> impl Iterator<Item = Part> {
    stages.into_iter().map(|(stage, Stage { platform, parameters, code, tasks })| {
        let entry =
            |(name, task): (String, Task)| Entry { name, key: task.key.into(), output: task.output, files: Vec::new() };
        let provenance = Provenance {
            stage,
            platform,
            code: None,
            listing: code,
            parameters,
            inputs: BTreeMap::new(),
            first_group: None,
            seconds: None,
        };
        Part::new(vec![Group::new(provenance, tasks.into_iter().map(entry).collect())])
    })
}

/// The code that may have computed a task of the class of `today`, in a stage that listed `listing`. It is all of
/// that if the stage has one class, and otherwise as much as the task's components reached in version 1.
pub fn possible_code(listing: &Listing, today: &Code) -> [Digest; 2] {
    /// By operation, and then by component.
    type Reach = BTreeMap<String, BTreeMap<String, Vec<String>>>;
    static REACH: LazyLock<Reach> =
        LazyLock::new(|| serde_json::from_str(include_str!("version1.json")).expect("a test reads this file"));
    let components = REACH.get(today.components[0]);
    let reached = today.components.iter().filter_map(|&name| components?.get(name)).flatten();
    let own: Listing = reached.filter_map(|unit| Some((unit.clone(), listing.get(unit)?.clone()))).collect();
    [Digest::of(listing), Digest::of(&own)]
}
