//! A recipe holds all that decides a task's output. Its digest is the task's key, and its differences from an earlier
//! recipe explain a re-run, so the key and the explanation cannot disagree.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::digest::Digest;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub operation: String,
    /// The operation's parameters, as canonical JSON.
    pub params: Arc<str>,
    /// For each port, the digest of its input. For a port with many inputs, it covers them all and their coordinates.
    pub inputs: Vec<(String, Digest)>,
    /// The digest of the code's listing.
    pub code: Digest,
}

/// A program sees the names of its input files, so their digest is among its recipe's inputs under this name.
pub const FILE_NAMES: &str = "\0names";

impl Recipe {
    pub fn file_names(&self) -> Option<Digest> {
        self.inputs.iter().find(|(port, _)| port == FILE_NAMES).map(|(_, digest)| *digest)
    }

    pub fn key(&self) -> Digest {
        Digest::of(self)
    }

    /// The key that it would have with other code.
    pub fn key_under(&self, code: Digest) -> Digest {
        Digest::of(&(&self.operation, &self.params, &self.inputs, code))
    }
}

/// An artifact by reference: each file's name and digest, in order of name. An executable file has a second entry,
/// whose name ends in `EXECUTABLE`, so the digest of an artifact without such files needs no flags.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents(pub Vec<(String, Digest)>);

/// No file's name can hold this.
const EXECUTABLE: &str = "\0x";

impl Contents {
    /// Takes each file's name, its digest and whether it is executable.
    pub fn new(files: impl IntoIterator<Item = (String, Digest, bool)>) -> Self {
        let mut entries = Vec::new();
        for (name, digest, is_executable) in files {
            entries.extend(is_executable.then(|| (name.clone() + EXECUTABLE, digest)));
            entries.push((name, digest));
        }
        entries.sort();
        entries.dedup_by(|later, earlier| later.0 == earlier.0);
        entries.shrink_to_fit();
        Self(entries)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self)
    }

    pub fn file(&self, name: &str) -> Option<Digest> {
        self.0.binary_search_by(|(other, _)| other.as_str().cmp(name)).ok().map(|at| self.0[at].1)
    }

    pub fn is_executable(&self, name: &str) -> bool {
        self.file(&format!("{name}{EXECUTABLE}")).is_some()
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, Digest)> {
        self.0.iter().map(|(name, digest)| (name.as_str(), *digest)).filter(|(name, _)| !name.ends_with(EXECUTABLE))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files().map(|(name, _)| name)
    }
}
