//! What is stored of one execution of a task.

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::pack::{Kind, Record};
use crate::{
    coordinates::Coordinates,
    key::{
        digest::{Digest, encode},
        reads::full_key,
        recipe::{Contents, Recipe},
    },
    system::blob::Blob,
};

/// The record of one execution. Of its fields, only the recipe and the reads decide the key.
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
    /// Its log, or the end of a long one.
    pub log: String,
    /// The whole log, if `log` is only its end. This field and the later ones follow the others, and are optional.
    #[serde(skip)]
    pub whole_log: Option<Digest>,
    /// A listing of the files in the folders and globs that it read, so that `status` can name one that has changed.
    #[serde(skip)]
    pub data: Option<Digest>,
    /// What its programs were seen to read.
    #[serde(skip)]
    pub reads: Option<Digest>,
}

impl TaskRecord {
    pub fn decode(blob: &Blob) -> Result<Self> {
        let bytes = blob.read()?;
        let (record, rest): (Self, _) = postcard::take_from_bytes(&bytes)
            .map_err(|cause| Error::failure(format!("the record {} is unreadable: {cause}", blob.digest.short())))?;
        let ((whole_log, data), rest) = postcard::take_from_bytes(rest).unwrap_or_default();
        Ok(Self { whole_log, data, reads: postcard::from_bytes(rest).unwrap_or_default(), ..record })
    }

    pub fn key(&self) -> Digest {
        full_key(self.recipe.key(), self.reads)
    }

    pub fn record(&self) -> Record {
        Record { kind: Kind::Task, blob: Blob::held(encode(&(self, self.whole_log, self.data, self.reads))) }
    }
}

/// A record with the bytes that it names.
pub struct FinishedTask {
    pub record: TaskRecord,
    pub blobs: Vec<Blob>,
    /// What must live for as long as the blobs are in files of their own, such as the task's folder.
    pub _keepers: Box<dyn Send>,
}

impl FinishedTask {
    /// The blobs and then the record that names them, so that a record is never stored before its files.
    pub fn records(&self) -> Vec<Record> {
        self.blobs.iter().cloned().map(Record::of_blob).chain([self.record.record()]).collect()
    }
}
