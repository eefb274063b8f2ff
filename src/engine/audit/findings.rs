//! What an audit found.

use serde::Serialize;

use crate::{
    engine::store::{Access, Store},
    error::{Error, Result},
};

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub problems: Vec<Finding>,
    /// Worth knowing, but no fault.
    pub notes: Vec<Finding>,
    pub checked: Checked,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// A file or a task.
    pub subject: String,
    pub message: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub records: usize,
    pub pins: usize,
    pub files: usize,
    pub derived: usize,
    pub recomputed: usize,
}

impl Findings {
    pub fn problem(&mut self, subject: impl ToString, message: impl Into<String>) {
        self.problems.push(Finding { subject: subject.to_string(), message: message.into() });
    }

    pub fn note(&mut self, subject: impl ToString, message: impl Into<String>) {
        self.notes.push(Finding { subject: subject.to_string(), message: message.into() });
    }

    /// An error in one check is a problem, and doesn't stop the others.
    pub fn attempt<T>(&mut self, subject: impl ToString, result: Result<T>) -> Option<T> {
        let spell =
            |error: Error| error.advice().map_or_else(|| error.to_string(), |advice| format!("{error}; {advice}"));
        result.map_err(|error| self.problem(subject, spell(error))).ok()
    }
}

/// An empty cache, which goes with its folder.
pub(super) fn scratch_store() -> Result<(tempfile::TempDir, Store)> {
    let folder = tempfile::tempdir().map_err(|cause| Error::writing(&std::env::temp_dir(), cause))?;
    let store = Store::open(folder.path(), Access::Write, &|| ())?;
    Ok((folder, store))
}
