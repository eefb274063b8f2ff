//! What is stored of one execution of a task.

use std::io::{self, Write};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::pack::{self, Kind};
use crate::{
    coordinates::Coordinates,
    digest::{Digest, encode},
    files::MAX_BYTES,
    recipe::{Contents, Recipe},
};

/// The record of one execution. Of its fields, only the recipe decides the key.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskRecord {
    pub recipe: Recipe,
    pub contents: Contents,
    pub stage: String,
    pub coordinates: Coordinates,
    pub class: Digest,
    pub platform: String,
    pub seconds: f64,
    /// When the task finished, in milliseconds since 1970.
    pub finished: u64,
    pub log: String,
}

/// A record with the bytes of its files.
pub struct FinishedTask {
    pub record: TaskRecord,
    files: Vec<Vec<u8>>,
    encoded: Vec<u8>,
}

impl FinishedTask {
    pub fn new(record: TaskRecord, files: Vec<Vec<u8>>) -> Result<Self> {
        if files.iter().any(|bytes| bytes.len() as u64 > MAX_BYTES) {
            return Err(
                Error::failure("an output is larger than the limit of 1 GiB").hint("split the work over a matrix")
            );
        }
        Ok(Self { encoded: encode(&record), record, files })
    }

    /// Yields the files and then the record that names them, so that a record is never stored before its files.
    pub(super) fn records(&self) -> impl Iterator<Item = (Kind, Digest, &[u8])> {
        let files = self
            .record
            .contents
            .0
            .iter()
            .zip(&self.files)
            .map(|((_, digest), bytes)| (Kind::Blob, *digest, &bytes[..]));
        files.chain([(Kind::Task, Digest::of_bytes(&self.encoded), &self.encoded[..])])
    }

    /// Writes the task in the format of a pack, which a cache can copy in.
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        self.records().try_for_each(|(kind, digest, bytes)| pack::write(to, kind, digest, bytes))
    }
}
