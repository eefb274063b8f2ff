//! The bytes behind a digest, in the cache or outside it.

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use calibo_base::Result;

use super::{TaskOutput, manifest::part::Bytes, store::Store};
use crate::{
    key::{digest::Digest, recipe::Contents},
    system::blob::Blob,
};

pub struct Blobs<'a> {
    pub store: &'a Store,
    /// Those of input files, pins, parts and published files.
    outside: RwLock<HashMap<Digest, Blob>>,
}

impl<'a> Blobs<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, outside: RwLock::default() }
    }

    /// Lets `find` find these bytes. A copy in memory is preferred, since nothing can change it.
    pub fn keep(&self, blob: Blob) {
        let mut outside = self.outside.write().unwrap_or_else(PoisonError::into_inner);
        if !outside.get(&blob.digest).is_some_and(Blob::is_held) {
            outside.insert(blob.digest, blob);
        }
    }

    /// Keeps named files in memory.
    pub fn hold(&self, files: impl IntoIterator<Item = (String, Bytes)>) -> Arc<Contents> {
        let hold = |(name, bytes): (String, Bytes)| {
            let blob = Blob::held(bytes.0);
            let entry = (name, blob.digest);
            self.keep(blob);
            entry
        };
        Arc::new(Contents(files.into_iter().map(hold).collect()))
    }

    /// Makes the files of a result in another cache available, and returns them.
    pub fn borrow(&self, cache: &Store, known: &TaskOutput) -> Option<Arc<Contents>> {
        let contents = cache.outcome_giving(known.key, known.digest)?.contents.clone();
        contents.files().try_for_each(|(_, digest)| cache.blob(digest).map(|blob| self.keep(blob))).ok()?;
        Some(contents)
    }

    pub fn find(&self, digest: Digest) -> Result<Blob> {
        let outside = self.outside.read().unwrap_or_else(PoisonError::into_inner).get(&digest).cloned();
        outside.filter(|blob| blob.is_held() || !self.store.holds(digest)).map_or_else(|| self.store.blob(digest), Ok)
    }

    pub fn read(&self, digest: Digest) -> Result<Arc<[u8]>> {
        self.find(digest)?.read()
    }
}
