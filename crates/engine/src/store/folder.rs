//! The cache's folder: its format, its lock and its packs.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};

use super::Access;
use crate::files;

const FORMAT: &str = "calibo cache 1";

/// Checks the format, and takes the lock that `access` needs. The kernel frees it when the process ends.
pub fn enter(folder: &Path, access: Access, on_wait: &dyn Fn()) -> Result<Option<File>> {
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
        None if access != Access::Write => return Ok(None),
        None => {
            if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) || !folder.exists() {
                files::replace(&folder.join(".gitignore"), b"*\n")?;
            }
            files::replace(&folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
    }
    let path = folder.join("lock");
    let is_writer = access == Access::Write;
    if access == Access::Peek || (!is_writer && !path.exists()) {
        return Ok(None);
    }
    let lock = || {
        let file = File::options().read(true).append(is_writer).create(is_writer).open(&path)?;
        match if is_writer { file.try_lock() } else { file.try_lock_shared() } {
            Err(TryLockError::WouldBlock) => on_wait(),
            outcome => return outcome.map(|()| file).map_err(io::Error::from),
        }
        if is_writer { file.lock() } else { file.lock_shared() }.map(|()| file)
    };
    lock().map(Some).map_err(|cause| Error::failure(format!("cannot lock {}: {cause}", path.display())))
}

pub fn packs(folder: &Path) -> Result<Vec<PathBuf>> {
    let folder = folder.join("packs");
    let listed = fs::read_dir(&folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = match listed {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|cause| Error::reading(&folder, cause))?,
    };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "pack"));
    paths.sort();
    Ok(paths)
}

/// Creates a pack with a random name, which no other writer on any host is using.
pub fn new_pack(folder: &Path) -> io::Result<(File, PathBuf)> {
    let folder = folder.join("packs");
    fs::create_dir_all(&folder)?;
    let create = |path: &Path| File::options().append(true).create_new(true).open(path);
    let made = tempfile::Builder::new().prefix("").rand_bytes(16).suffix(".pack").make_in(&folder, create)?.keep()?;
    // Not every system can sync a folder. Without it, a power cut costs a recomputation.
    drop(File::open(&folder).and_then(|folder| folder.sync_all()));
    Ok(made)
}
