//! The cached results that a committed result has outranked. They are not served again, even once the manifest has
//! moved on to other keys, so that trying an edit and undoing it cannot bring back what a co-author has corrected.

use std::{collections::BTreeSet, path::Path};

use calibo_base::Result;

use crate::{key::digest::Digest, system::files};

const FORMAT: &[u8] = b"calibo outranked 1\n";

/// Each key with the digest of its outranked output.
pub type Outranked = BTreeSet<(Digest, Digest)>;

pub fn read(cache: &Path) -> Outranked {
    files::read_checked(&cache.join("outranked"), FORMAT).unwrap_or_default()
}

pub fn write(cache: &Path, outranked: &Outranked) -> Result<()> {
    files::write_checked(&cache.join("outranked"), FORMAT, outranked)
}
