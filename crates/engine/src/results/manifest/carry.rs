//! The record of one `calibo carry`: which results it carried to which code, and on what evidence.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use calibo_base::Result;
use serde::{Deserialize, Serialize};

use super::part::Entry;
use crate::{
    inputs::found,
    key::{code::Listing, digest::Digest, reads::Read, recipe::Recipe},
    system::files,
};

/// Version 2 adds `Evidence::programs`. A record without programs is written as version 1.
const FORMAT: u32 = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Carry {
    format: u32,
    /// Where the sample was run.
    pub platform: String,
    pub classes: Vec<Arc<Evidence>>,
    /// All the code that the results were carried to.
    pub code: Listing,
}

/// Records that a sample of one class, first computed by the code `from`, gave the same bytes under the code `to`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Evidence {
    pub class: String,
    pub from: Digest,
    pub to: Digest,
    /// How many of the class's `tasks` were run again.
    pub checked: usize,
    pub tasks: usize,
    /// The groups that hold those tasks. Results that are added later need evidence of their own.
    pub groups: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub programs: Option<Programs>,
}

/// The scripts and the software that tasks with programs were carried to.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Programs {
    /// Each task's `declared` digest.
    pub declared: BTreeSet<Digest>,
    /// What has changed among the tasks' reads, and what the sample has newly read.
    pub reads: BTreeSet<Read>,
}

impl Programs {
    /// The digest of all in a recipe that may differ from that of the result which it is served.
    pub fn declared(recipe: &Recipe, listed: &Entry) -> Digest {
        Digest::of(&(found::digest(&recipe.params), recipe.file_names().filter(|_| listed.seen.is_none())))
    }
}

impl Evidence {
    /// The share of the class that could differ unseen, at 95% confidence, by the rule of three.
    pub fn bound(&self) -> f64 {
        (3.0 / self.checked as f64).min(1.0 - self.checked as f64 / self.tasks as f64)
    }
}

impl Carry {
    pub fn new(platform: String, classes: Vec<Arc<Evidence>>, code: Listing) -> Self {
        let format = if classes.iter().any(|class| class.programs.is_some()) { FORMAT } else { 1 };
        Self { format, platform, classes, code }
    }

    /// The name of its file.
    pub fn name(&self) -> String {
        format!("carry-{}.json", Digest::of(self).short())
    }

    /// Every record in `folder`, each with the name of its file.
    pub(super) fn read_all(folder: &Path) -> Result<Vec<(String, Arc<Self>)>> {
        let mut carries = Vec::new();
        for path in files::matching(folder, "carry-*.json").unwrap_or_default() {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            carries.extend(files::read_record(&path, FORMAT)?.map(|carry| (name, carry)));
        }
        Ok(carries)
    }
}
