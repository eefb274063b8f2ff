//! A task's output, and where it was found.

use std::sync::Arc;

use super::manifest::Carried;
use crate::key::{digest::Digest, recipe::Contents};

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
}

impl TaskOutput {
    pub fn new(key: Digest, contents: Arc<Contents>, origin: Origin) -> Self {
        Self { key, digest: contents.digest(), contents, is_whole: true, origin, carried: None }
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
