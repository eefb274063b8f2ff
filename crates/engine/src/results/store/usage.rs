//! Who has used which of a cache's results, so that `gc` can tell its own from those of other studies and branches.
//!
//! Each user is one git branch of one project's folder on one host, and has a file `used-DIGEST` in the cache. That is a
//! line that names the format, a checksum, and the first 96 bits of each key in postcard's encoding.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use calibo_base::Result;

use crate::{
    key::digest::Digest,
    results::manifest::part::ShortKey,
    system::{files, git, host},
};

const FORMAT: &[u8] = b"calibo usage 1\n";

pub struct Usage {
    path: PathBuf,
}

impl Usage {
    /// That of the runs of the project in `root`.
    pub fn of_runs(cache: &Path, root: &Path) -> Self {
        Self::new(cache, root, "repro")
    }

    /// That of the project's pushes. They are meant for others, so no `gc` counts them as its own.
    pub fn of_pushes(cache: &Path, root: &Path) -> Self {
        Self::new(cache, root, "push")
    }

    fn new(cache: &Path, root: &Path, purpose: &str) -> Self {
        let root = root.join(".").canonicalize().unwrap_or_default();
        let user = Digest::of(&(host::id(), root.as_os_str().as_encoded_bytes(), git::branch(&root), purpose));
        Self { path: cache.join(format!("used-{}", user.short())) }
    }

    pub fn keys(&self) -> BTreeSet<ShortKey> {
        files::read_checked(&self.path, FORMAT).unwrap_or_default()
    }

    /// The keys that anyone else has used, or `None` if someone's list cannot be read.
    pub fn keys_of_others(&self) -> Option<BTreeSet<ShortKey>> {
        let paths = files::matching(self.path.parent()?, "used-????????????").ok()?;
        let others = paths.iter().filter(|path| path.file_name() != self.path.file_name());
        let lists: Option<Vec<Vec<ShortKey>>> = others.map(|path| files::read_checked(path, FORMAT)).collect();
        Some(lists?.into_iter().flatten().collect())
    }

    pub fn add(&self, keys: impl Iterator<Item = Digest>) -> Result<()> {
        self.change(|known| known.extend(keys.map(ShortKey::from)))
    }

    pub fn retain(&self, is_needed: impl Fn(&ShortKey) -> bool) -> Result<()> {
        self.change(|known| known.retain(is_needed))
    }

    fn change(&self, change: impl FnOnce(&mut BTreeSet<ShortKey>)) -> Result<()> {
        let mut keys = self.keys();
        let count = keys.len();
        change(&mut keys);
        if keys.len() == count { Ok(()) } else { files::write_checked(&self.path, FORMAT, &keys) }
    }
}
