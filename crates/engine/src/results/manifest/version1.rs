//! Manifests of version 1, which list every task in `manifest.json` and the code of whole stages only.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::part::{Entry, Group, Part, Provenance};
use crate::key::{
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

/// Converts each stage of a version 1 manifest to one part.
pub fn parts(stages: BTreeMap<String, Stage>) -> impl Iterator<Item = Part> {
    stages.into_iter().map(|(stage, Stage { platform, parameters, code, tasks })| {
        let entry = |(name, task): (String, Task)| Entry {
            name,
            key: task.key.into(),
            output: task.output,
            files: Vec::new(),
            seen: None,
        };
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

/// The two digests that a task's code may have had, given that its stage listed `listing`. One covers the whole
/// listing, for a stage of one class. The other covers what the components of `today` reached in version 1.
pub fn possible_code(listing: &Listing, today: &Code) -> [Digest; 2] {
    /// The units that each component reached, by operation and then by component.
    type Reach = BTreeMap<String, BTreeMap<String, Vec<String>>>;
    static REACH: LazyLock<Reach> =
        LazyLock::new(|| serde_json::from_str(include_str!("version1.json")).expect("a test reads this file"));
    let components = REACH.get(today.components[0]);
    let reached = today.components.iter().filter_map(|&name| components?.get(name)).flatten();
    let own: Listing = reached.filter_map(|unit| Some((unit.clone(), listing.get(unit)?.clone()))).collect();
    [Digest::of(listing), Digest::of(&own)]
}
