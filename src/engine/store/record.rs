//! What is stored of one execution of a task.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::pack::{self, Kind};
use crate::{
    engine::{
        coordinates::Coordinates,
        digest::{Digest, encode},
        files::MOST_BYTES,
        recipe::{Contents, Recipe},
    },
    error::{Error, Result},
};

/// Only its recipe decides the key.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskRecord {
    pub recipe: Recipe,
    pub contents: Contents,
    pub stage: String,
    pub coordinates: Coordinates,
    pub class: Digest,
    pub platform: String,
    pub seconds: f64,
    /// Milliseconds since 1970.
    pub finished: u64,
    pub log: String,
}

/// A record with the bytes of its files.
pub struct Made {
    pub record: TaskRecord,
    files: Vec<Vec<u8>>,
    encoded: Vec<u8>,
}

impl Made {
    pub fn new(record: TaskRecord, files: Vec<Vec<u8>>) -> Result<Self> {
        if files.iter().any(|bytes| bytes.len() as u64 > MOST_BYTES) {
            return Err(
                Error::failure("an output is larger than the limit of 1 GiB").hint("split the work over a matrix")
            );
        }
        Ok(Self { encoded: encode(&record), record, files })
    }

    /// The files and then the record that names them, so that no record is ever ahead of its bytes.
    pub(super) fn parts(&self) -> impl Iterator<Item = (Kind, Digest, &[u8])> {
        let files = self
            .record
            .contents
            .0
            .iter()
            .zip(&self.files)
            .map(|((_, digest), bytes)| (Kind::Blob, *digest, &bytes[..]));
        files.chain([(Kind::Task, Digest::of_bytes(&self.encoded), &self.encoded[..])])
    }

    /// In the form of a pack, which a cache can copy in.
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        self.parts().try_for_each(|(kind, digest, bytes)| pack::write(to, kind, digest, bytes))
    }
}
