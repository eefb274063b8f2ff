//! The software that results have arrived with, from a co-author or a cluster, and that this machine did not have then.
//! Such a result was never made with this machine's software, so no upgrade here has put it out of date.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::{
    key::{
        digest::Digest,
        reads::{Changed, Read, Seen},
    },
    system::files,
    watch,
};

const FORMAT: &[u8] = b"calibo foreign 1\n";

pub struct Foreign {
    path: PathBuf,
    /// The items, and the reads that this process has noted.
    known: Mutex<(BTreeSet<Read>, HashSet<Digest>)>,
}

impl Foreign {
    pub fn read(cache: &Path) -> Self {
        let path = cache.join("foreign");
        Self { known: Mutex::new((files::read_checked(&path, FORMAT).unwrap_or_default(), HashSet::new())), path }
    }

    pub fn holds(&self, read: &Read) -> bool {
        self.lock().0.contains(read)
    }

    /// Takes note of a result that has just entered the cache. If the note is lost, the result only runs again.
    pub fn note(&self, seen: &Seen) {
        let (items, noted) = &mut *self.lock();
        if !noted.insert(seen.digest) {
            return;
        }
        let mut has_changed = false;
        for read in seen.reads.items.iter().filter(|read| !read.item.is_in_project()) {
            let change = Changed { was: read.clone(), is: watch::state(&read.item) };
            let is_foreign = change.is != read.state && !change.is_binding();
            has_changed |= if is_foreign { items.insert(change.was) } else { items.remove(read) };
        }
        if has_changed {
            drop(files::write_checked(&self.path, FORMAT, items));
        }
    }

    fn lock(&self) -> MutexGuard<'_, (BTreeSet<Read>, HashSet<Digest>)> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
