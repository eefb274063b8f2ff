//! The cache's folder: its format, its lock and its packs.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};

use super::{Access, pack::Record};
use crate::files;

const FORMAT: &str = "calibo cache 1";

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
            if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) || !folder.exists() {
                files::replace(&folder.join(".gitignore"), b"*\n")?;
            }
            files::replace(&folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
    }
    Ok(if matches!(access, Access::Peek | Access::Append) { None } else { lock(folder, access, note) })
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
    names.retain(|name| name.ends_with(".pack"));
    names.sort();
    Ok(names)
}

/// A pack that this process is writing.
pub struct OpenPack {
    pub file: File,
    pub name: String,
    pub length: u64,
}

impl OpenPack {
    /// Creates a pack with a random name, which no other writer on any host is using.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let folder = folder.join("packs");
        fs::create_dir_all(&folder)?;
        let create = |path: &Path| File::options().append(true).create_new(true).open(path);
        let made = tempfile::Builder::new().prefix("").rand_bytes(16).suffix(".pack").make_in(&folder, create)?;
        let (file, path) = made.keep()?;
        // Not every system can sync a folder. Without it, a power cut costs a recomputation.
        drop(File::open(&folder).and_then(|folder| folder.sync_all()));
        Ok(Self { file, name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), length: 0 })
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
