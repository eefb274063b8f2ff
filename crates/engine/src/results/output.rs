//! A task's output, and where it was found.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    manifest::Carried,
    store::{Outcome, Store},
};
use crate::{
    key::{
        digest::Digest,
        reads::{ABSENT, Changed, Kind, Seen},
        recipe::Contents,
    },
    watch,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Stored,
    Pinned,
    /// A manifest vouches for it.
    Committed,
}

/// A task's output.
#[derive(Debug, Clone)]
pub struct TaskOutput {
    pub key: Digest,
    pub digest: Digest,
    /// The available files. For a committed result, these are only the ones that are published or kept in a part.
    pub contents: Arc<Contents>,
    pub is_whole: bool,
    pub origin: Origin,
    pub carried: Option<Arc<Carried>>,
    /// What its programs read. For a carried result, this holds the scripts and the software that it was carried to.
    pub seen: Option<Seen>,
}

impl TaskOutput {
    pub fn new(key: Digest, contents: Arc<Contents>, origin: Origin) -> Self {
        Self { key, digest: contents.digest(), contents, is_whole: true, origin, carried: None, seen: None }
    }

    pub fn of_outcome(store: &Store, key: Digest, outcome: &Outcome) -> Self {
        Self { seen: store.seen(outcome), ..Self::new(key, outcome.contents.clone(), Origin::Stored) }
    }

    /// What its programs would find otherwise on this machine.
    pub fn changes(&self) -> Arc<[Changed]> {
        self.seen.as_ref().map(watch::changes).unwrap_or_default()
    }

    /// Whether the files that its programs read are as they were. The software may differ.
    pub fn fits_the_files(&self) -> bool {
        !self.changes().iter().any(Changed::is_binding)
    }

    /// The key that it was computed under, or `None` if it came from `Committed::outdated` and has no known key.
    pub fn whole_key(&self) -> Option<Digest> {
        Some(self.computed_key()).filter(|&key| key != self.digest)
    }

    /// Whether its key, its output or one of its files has a digest that starts with `prefix`.
    pub fn has_digest(&self, prefix: &str) -> bool {
        let files = self.contents.files().map(|(_, file)| file);
        [self.key, self.computed_key(), self.digest]
            .into_iter()
            .chain(files)
            .any(|it| it.to_string().starts_with(prefix))
    }

    /// Its key under the code that computed it.
    pub fn computed_key(&self) -> Digest {
        self.carried.as_ref().map_or(self.key, |carried| carried.key)
    }
}

/// Every task's output so far, by id.
pub type Outputs = Vec<Option<TaskOutput>>;

/// The packages with their versions, and then the programs, that any of `outputs` used.
pub fn software_of<'a>(outputs: impl IntoIterator<Item = &'a TaskOutput>) -> Vec<String> {
    let distinct = BTreeMap::from_iter(outputs.into_iter().flat_map(|known| &known.seen).map(|it| (it.digest, it)));
    let software = distinct.into_values().flat_map(|seen| seen.reads.software());
    let named = software.filter(|read| read.item.kind <= Kind::Program && read.state != ABSENT);
    BTreeSet::from_iter(named.map(|read| (read.item.kind, read.to_string()))).into_iter().map(|(_, it)| it).collect()
}
