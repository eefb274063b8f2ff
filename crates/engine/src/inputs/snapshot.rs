//! The project's files as they were when a run first looked at them.
//!
//! Small files are held in memory. The others are read again when they are needed, and their digests are kept in the
//! cache beside their stamps, so that a file that has not changed is not read again by the next run.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{
    key::digest::Digest,
    system::{
        blob::{self, Blob, SMALL_BYTES, Storage},
        files,
    },
};

const FORMAT: &[u8] = b"calibo stamps 1\n";
/// How many bytes of small files one process holds.
const MOST_HELD_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub blob: Blob,
    pub is_executable: bool,
}

impl Snapshot {
    /// Takes the snapshot, or returns `None` if there is no such file.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        static HELD_BYTES: AtomicU64 = AtomicU64::new(0);
        Self::take(path, |size| size <= SMALL_BYTES && HELD_BYTES.fetch_add(size, Ordering::Relaxed) < MOST_HELD_BYTES)
    }

    /// The digest of a file, or `None` if there is no such file.
    pub fn digest(path: &Path) -> Result<Option<Digest>> {
        Ok(Self::take(path, |size| size <= SMALL_BYTES)?.map(|snapshot| snapshot.blob.digest))
    }

    fn take(path: &Path, holds: impl FnOnce(u64) -> bool) -> Result<Option<Self>> {
        let failed = |cause| Error::reading(path, cause);
        let metadata = match fs::metadata(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Ok(metadata) if !metadata.is_file() => return Err(failed(io::Error::other("it is not a regular file"))),
            found => found.map_err(failed)?,
        };
        let blob = if holds(metadata.len()) { fs::read(path).map(Blob::held) } else { stamped(path) };
        Ok(Some(Self { blob: blob.map_err(failed)?, is_executable: blob::is_executable(&metadata) }))
    }
}

/// What the file system tells of a file without reading it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: Duration,
    /// When its inode last changed. Unlike `modified`, no program can set this time back.
    changed: Duration,
    inode: u64,
}

impl Stamp {
    /// Opens the file first, because NFS may otherwise answer with what it knew a minute ago.
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self::from(&File::open(path)?.metadata()?))
    }

    pub fn from(metadata: &fs::Metadata) -> Self {
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        let modified = modified.unwrap_or_default();
        let stamp = Self { size: metadata.len(), modified, changed: modified, inode: 0 };
        #[cfg(unix)]
        let stamp = {
            use std::os::unix::fs::MetadataExt;
            let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
            Self { changed, inode: metadata.ino(), ..stamp }
        };
        stamp
    }

    /// Whether both are of the same contents, though the file may have gained a link or another mode in between.
    pub fn is_same_version(&self, other: &Self) -> bool {
        (self.size, self.modified, self.inode) == (other.size, other.modified, other.inode)
    }

    /// Whether a further edit would change the stamp. One within the same tick of the file system's clock would not.
    fn has_settled(&self) -> bool {
        let tick = Duration::from_millis(if self.changed.subsec_nanos() == 0 { 2000 } else { 20 });
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.saturating_sub(self.changed) > tick)
    }
}

type Stamps = BTreeMap<PathBuf, (Stamp, Digest)>;

struct Memory {
    file: Option<PathBuf>,
    /// The stamps of earlier runs. They are read on first use.
    earlier: Option<Stamps>,
    new: Stamps,
}

fn memory() -> MutexGuard<'static, Memory> {
    static MEMORY: Mutex<Memory> = Mutex::new(Memory { file: None, earlier: None, new: Stamps::new() });
    MEMORY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Says where this process finds and saves stamps. Unless `are_trusted`, it reads every file anyway.
pub fn keep_stamps_in(cache: &Path, are_trusted: bool) {
    let mut memory = memory();
    memory.file = Some(cache.join("stamps"));
    memory.earlier = (!are_trusted).then(Stamps::new);
}

/// Drops the new stamps, except those that correct a saved digest. An audit of a sound cache then changes nothing.
pub fn keep_corrections_only() {
    let Memory { file: Some(file), new, .. } = &mut *memory() else { return };
    let saved = read_stamps(file).unwrap_or_default();
    new.retain(|path, (stamp, digest)| saved.get(path).is_some_and(|(known, was)| known == stamp && was != digest));
}

/// Saves the new stamps, if the cache exists. A failure costs only time, so it is not reported.
pub fn save_stamps() {
    let Memory { file: Some(file), new, .. } = &mut *memory() else { return };
    if !new.is_empty() && file.with_file_name("format").exists() {
        let mut stamps = read_stamps(file).unwrap_or_default();
        stamps.retain(|path, _| path.exists());
        stamps.append(new);
        drop(files::write_checked(file, FORMAT, &stamps));
    }
}

fn read_stamps(file: &Path) -> Option<Stamps> {
    files::read_checked(file, FORMAT)
}

/// The file's blob, whose digest comes from its stamp if that is unchanged.
fn stamped(path: &Path) -> io::Result<Blob> {
    let (absolute, stamp) = (std::path::absolute(path)?, Stamp::of(path)?);
    let Memory { file, earlier, new } = &mut *memory();
    let earlier = earlier.get_or_insert_with(|| file.as_deref().and_then(read_stamps).unwrap_or_default());
    let known = new.get(&absolute).or(earlier.get(&absolute)).filter(|(known, _)| *known == stamp);
    if let Some(&(_, digest)) = known {
        return Ok(Blob::stored(digest, stamp.size, Storage { path: path.into(), offset: None, index: file.clone() }));
    }
    let has_settled = stamp.has_settled();
    let blob = Blob::of_file(path)?;
    // Only a path that is text can be encoded.
    if has_settled && absolute.to_str().is_some() {
        new.insert(absolute, (stamp, blob.digest));
    }
    Ok(blob)
}
