//! The cache's folder: its format, its lock and its packs.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use calibo_base::{Error, Result};
use tempfile::NamedTempFile;

use super::pack::Record;
use crate::system::{files, host};

const FORMAT: &str = "calibo cache 1";
const NAME_LENGTH: usize = 16;
/// A writer on another host counts as dead once its pack has not grown for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Reads without waiting, perhaps while another process writes.
    Peek,
    /// Waits until no process is writing, and then reads.
    Read,
    /// Like `Read`, but ignores the index and checks every byte.
    Audit,
    /// Adds records without waiting, as several hosts may do at once. It removes nothing.
    Append,
    /// Waits for an exclusive lock, repairs any damaged pack, and then reads and writes.
    Write,
}

impl Access {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Append | Self::Write)
    }
}

/// Checks the format, and takes the lock that `access` needs. The kernel frees it when the process ends.
pub fn enter(folder: &Path, access: Access, note: &dyn Fn(&str)) -> Result<Option<File>> {
    let found = files::read(&folder.join("format"), 1 << 20)?;
    match found.as_deref().map(String::from_utf8_lossy).as_deref().map(str::trim) {
        Some(FORMAT) => {}
        Some(other) => {
            let other: String = other.chars().take(40).collect();
            return Err(Error::input(format!(
                "the cache {} has the format `{other}`, but this calibo reads `{FORMAT}`",
                folder.display()
            ))
            .hint("it is untouched; use a newer calibo, or another folder with --cache DIR"));
        }
        None if !access.writes() => return Ok(None),
        None => {
            check_unused(folder)?;
            if !folder.join(".gitignore").exists() {
                files::replace(&folder.join(".gitignore"), b"*\n")?;
            }
            files::replace(&folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
    }
    Ok(if matches!(access, Access::Peek | Access::Append) { None } else { lock(folder, access, note) })
}

/// Refuses to make a cache of a folder that holds someone's files. One with packs is a cache that has lost its `format`.
fn check_unused(folder: &Path) -> Result<()> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut others = names.filter(|name| name != "lost+found" && !name.as_encoded_bytes().starts_with(b"."));
    match others.next() {
        // Another process may have made the cache in the meantime.
        Some(name) if packs(folder)?.is_empty() && !folder.join("format").exists() => {
            Err(Error::input(format!("{} is no cache, and holds {}", folder.display(), name.display())).hint(format!(
                "it is untouched; name a new or an empty folder, such as {}",
                folder.join("cache").display()
            )))
        }
        _ => Ok(()),
    }
}

fn lock(folder: &Path, access: Access, note: &dyn Fn(&str)) -> Option<File> {
    let path = folder.join("lock");
    // A process that cannot write to the cache counts as a reader. It fails only if it has something to store.
    let writable = (access == Access::Write).then(|| files::open_for_locking(&path).ok()).flatten();
    let is_writer = writable.is_some();
    let file = writable.or_else(|| File::open(&path).ok())?;
    let locked = match if is_writer { file.try_lock() } else { file.try_lock_shared() } {
        Err(TryLockError::WouldBlock) => {
            note(&format!("Waiting for another calibo to finish with {}.", folder.display()));
            if is_writer { file.lock() } else { file.lock_shared() }
        }
        outcome => outcome.map_err(io::Error::from),
    };
    if let Err(cause) = locked {
        note(&format!(
            "Note: {} cannot be locked: {cause}. Run one calibo at a time on it, or use --cache DIR on a local disk.",
            folder.display()
        ));
    }
    Some(file)
}

pub fn pack(folder: &Path, name: &str) -> PathBuf {
    folder.join("packs").join(name)
}

/// The names of the packs, in order.
pub fn packs(folder: &Path) -> Result<Vec<String>> {
    let folder = folder.join("packs");
    let listed = fs::read_dir(&folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>());
    let names = match listed {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|cause| Error::reading(&folder, cause))?,
    };
    let mut names: Vec<String> = names.into_iter().filter_map(|name| name.into_string().ok()).collect();
    let is_random = |stem: &str| stem.len() == NAME_LENGTH && stem.bytes().all(|byte| byte.is_ascii_alphanumeric());
    names.retain(|name| name.strip_suffix(".pack").is_some_and(is_random));
    names.sort();
    Ok(names)
}

/// The file that lies beside a pack while it is being written. It names the writer's host, and the writer locks it.
pub fn marker(pack: &Path) -> PathBuf {
    pack.with_extension("open")
}

/// Whether some process, on any host, may still add to the pack. Its end may then look torn, but is no damage.
pub fn is_being_written(pack: &Path) -> bool {
    let marker = marker(pack);
    let is_here = fs::read(&marker).is_ok_and(|writer| writer == host::id().as_bytes());
    match File::open(&marker).map(|file| is_here.then(|| file.try_lock_shared())) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => false,
        Ok(Some(Ok(()))) => false,
        Ok(Some(Err(TryLockError::WouldBlock))) => true,
        _ => {
            let grown = fs::metadata(pack).and_then(|metadata| metadata.modified());
            !grown.is_ok_and(|time| time.elapsed().is_ok_and(|silence| silence > LONGEST_SILENCE))
        }
    }
}

/// A pack that this process is writing.
pub struct OpenPack {
    pub file: File,
    pub name: String,
    pub length: u64,
    _marker: NamedTempFile,
}

impl OpenPack {
    /// Creates a pack with a random name, which no other writer on any host is using.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let folder = folder.join("packs");
        fs::create_dir_all(&folder)?;
        let create = |path: &Path| File::options().append(true).create_new(true).open(path);
        let mut marker =
            tempfile::Builder::new().prefix("").rand_bytes(NAME_LENGTH).suffix(".open").make_in(&folder, create)?;
        drop(marker.as_file().lock());
        marker.write_all(host::id().as_bytes())?;
        let path = marker.path().with_extension("pack");
        let file = create(&path)?;
        // Not every system can sync a folder. Without it, a power cut costs a recomputation.
        drop(File::open(&folder).and_then(|folder| folder.sync_all()));
        Ok(Self {
            file,
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            length: 0,
            _marker: marker,
        })
    }

    /// Appends all of `records`. After a failure, the file may end in a part of them.
    pub fn append(&mut self, records: &[Record], failed: &dyn Fn(io::Error) -> Error) -> Result<()> {
        let length: u64 = records.iter().map(Record::length).sum();
        let mut buffer = BufWriter::with_capacity(length.min(1 << 16) as usize, &self.file);
        let written = records.iter().try_for_each(|record| record.write(&mut buffer, failed));
        let written = written.and_then(|()| buffer.flush().map_err(failed));
        drop(buffer.into_parts());
        written.map(|()| self.length += length)
    }
}
