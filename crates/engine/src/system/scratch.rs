//! Temporary folders that are swept away even if the process that made them is killed.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Once,
};

use calibo_base::{Error, Result};
use tempfile::NamedTempFile;

use super::host;

pub const PREFIX: &str = "calibo-scratch-";

/// A folder, and beside it a file that stays locked for as long as the folder is in use. Their name says which host and
/// process own them, since a lock on a shared file system may be seen by one host only.
#[derive(Debug)]
pub struct Scratch {
    folder: PathBuf,
    _lock: NamedTempFile,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        sweep();
        let create = || -> io::Result<Self> {
            let owner = format!("{PREFIX}{}-{}-", host::id(), std::process::id());
            let file = tempfile::Builder::new().prefix(&owner).suffix(".lock").rand_bytes(12).tempfile()?;
            // Where files cannot be locked, `sweep` cannot take the lock either, and leaves the folder alone.
            drop(file.as_file().lock());
            let folder = file.path().with_extension("");
            let builder = &mut fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
            builder.create(&folder).map(|()| Self { folder, _lock: file })
        };
        create().map_err(|cause| Error::writing(&std::env::temp_dir(), cause))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Renames the folder so that nothing removes it, and returns its new path.
    pub fn keep(&self) -> Result<PathBuf> {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        let kept = self.folder.with_file_name(name.replacen(PREFIX, "calibo-failed-", 1));
        fs::rename(&self.folder, &kept).map_err(|cause| Error::writing(&kept, cause)).map(|()| kept)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        drop(remove(&self.folder));
    }
}

/// Removes this host's folders that no living process holds. It looks once in each process.
pub fn sweep() {
    static SWEPT: Once = Once::new();
    SWEPT.call_once(|| {
        let entries = std::env::temp_dir().read_dir().into_iter().flatten().flatten();
        let start = format!("{PREFIX}{}-", host::id());
        let owner = |name: &str| name.strip_prefix(&start)?.split('-').next()?.parse().ok();
        let ours =
            entries.filter(|entry| entry.file_name().to_str().and_then(owner).is_some_and(|id| !host::has_process(id)));
        // A folder is made only once its file is locked, so a free lock means that its owner has gone.
        for folder in ours.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()) {
            let file = folder.with_extension("lock");
            if file.is_file() && File::open(&file).is_ok_and(|file| file.try_lock().is_ok()) {
                drop(remove(&folder).and_then(|()| fs::remove_file(&file)));
            }
        }
    });
}

/// Removes a folder, even if a program has left parts of it read-only.
fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        #[cfg(unix)]
        for entry in walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            fs::set_permissions(entry.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        fs::remove_dir_all(folder)
    })
}
