//! Reading and writing the project's own files.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Component, Path, PathBuf},
};

use calibo_base::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

use super::{blob::MAX_BYTES, conflict, tree::Tree};
use crate::key::digest::{Digest, encode};

/// Reads the whole file, or returns `None` if it does not exist.
pub fn read(path: &Path, most_bytes: u64) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::reading(path, cause)),
        Ok(size) if size as u64 > most_bytes => {
            Err(Error::input(format!("{} is larger than the limit of {} MiB", path.display(), most_bytes >> 20)))
        }
        Ok(_) => Ok(Some(bytes)),
    }
}

/// The last `bytes` of a file that is open for reading and appending.
pub fn end(mut file: &File, bytes: u64) -> io::Result<String> {
    let mut end = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    file.take(bytes).read_to_end(&mut end)?;
    Ok(String::from_utf8_lossy(&end).into_owned())
}

/// Writes, syncs and then renames, so a reader sees the old file or the new one, never a half-written one.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(bytes).map_err(|cause| Error::writing(path, cause)))
}

/// Like `replace`, with contents that `fill` writes.
pub fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let failed = |cause| Error::writing(path, cause);
    // The name is fixed, so the next write removes what a killed run left.
    let staging = path.with_file_name(".calibo-writing");
    let mut file = open_staging(&staging).map_err(failed)?;
    let written =
        fill(&mut file).and_then(|()| file.sync_all().and_then(|()| fs::rename(&staging, path)).map_err(failed));
    written.inspect_err(|_| drop(fs::remove_file(&staging)))
}

fn open_staging(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    loop {
        // Two runs with different caches may publish at once. The one that waited for the lock finds its file renamed,
        // and starts again. On a file system without locks, they take their chances.
        let file = open_for_locking(path)?;
        drop(file.lock());
        if same_file::Handle::from_path(path).ok() != Some(same_file::Handle::from_file(file.try_clone()?)?) {
            continue;
        } else if file.metadata()?.len() == 0 {
            return Ok(file);
        }
        fs::remove_file(path)?;
    }
}

/// Opens a file to write to it, and makes it if need be. Windows cannot lock a file that is open only for appending.
pub fn open_for_locking(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Moves a file or a folder that is in calibo's way to `NAME.edited`, and returns that path.
pub fn set_aside(path: &Path) -> Result<PathBuf> {
    let mut aside = path.with_added_extension("edited");
    while aside.symlink_metadata().is_ok() {
        aside.add_extension("edited");
    }
    fs::rename(path, &aside).map_err(|cause| Error::writing(&aside, cause)).map(|()| aside)
}

/// Whether the file holds a conflict from a merge.
pub fn holds_conflict(path: &Path) -> bool {
    read(path, MAX_BYTES).is_ok_and(|bytes| bytes.is_some_and(|bytes| conflict::is_marked(&bytes)))
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if path.exists() => Err(Error::writing(path, cause)),
        _ => Ok(()),
    }
}

/// The paths under `folder` that match one of calibo's own patterns. Hidden ones are left out.
pub fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    Ok(Tree::at(folder).matching(pattern)?.iter().map(|name| folder.join(name)).collect())
}

/// Every file below `folder`, as a relative path. Hidden ones are left out.
pub fn below(folder: &Path) -> Result<Vec<String>> {
    let mut names = Tree::at(folder).matching("**/*")?;
    names.retain(|name| folder.join(name).is_file());
    Ok(names)
}

/// Whether `path` stays inside the folder that it is joined to.
pub fn is_contained(path: &str) -> bool {
    !path.is_empty()
        && !path.contains(['\\', '\0'])
        && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// Reads a JSON record whose `format` may be any from 1 to `format`.
pub fn read_record<T: DeserializeOwned>(path: &Path, format: u32) -> Result<Option<T>> {
    read(path, MAX_BYTES)?.map(|bytes| parse_record(&bytes, path, format)).transpose()
}

pub fn parse_record<T: DeserializeOwned>(bytes: &[u8], path: &Path, format: u32) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let damaged = |cause: serde_json::Error| {
        if conflict::is_marked(bytes) {
            return Error::input(format!("{} holds a conflict from a merge", path.display()))
                .hint(format!("choose a side with `git checkout --ours {}`, or `--theirs`", path.display()));
        }
        Error::input(format!("{} is damaged: {cause}", path.display()))
            .hint("restore it from version control, or delete it to make it anew")
    };
    let found = serde_json::from_slice::<Versioned>(bytes).map_err(damaged)?.format;
    if !(1..=format).contains(&found) {
        return Err(Error::input(format!(
            "{} has format {found}, but this calibo reads format {format}",
            path.display()
        ))
        .hint("use a newer calibo"));
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

/// Writes a JSON record, unless the file holds it already.
pub fn write_record(path: &Path, record: &impl Serialize) -> Result<()> {
    let mut bytes = serde_json::to_vec_pretty(record).map_err(|cause| Error::failure(cause.to_string()))?;
    bytes.push(b'\n');
    if read(path, MAX_BYTES)?.as_ref() == Some(&bytes) { Ok(()) } else { replace(path, &bytes) }
}

/// Reads what `write_checked` wrote, or returns `None` if it is missing, damaged or of another format.
pub fn read_checked<T: DeserializeOwned>(path: &Path, format: &[u8]) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (digest, encoded) = bytes.strip_prefix(format)?.split_first_chunk()?;
    postcard::from_bytes(encoded).ok().filter(|_| Digest::of_bytes(encoded).0 == *digest)
}

/// Writes the line `format`, a checksum, and `value` in postcard's encoding.
pub fn write_checked(path: &Path, format: &[u8], value: &impl Serialize) -> Result<()> {
    let encoded = encode(value);
    replace(path, &[format, &Digest::of_bytes(&encoded).0, &encoded].concat())
}

/// Sets when the file was last modified. Where that is not allowed, it keeps its own time.
pub fn set_time(path: &Path, time: std::time::SystemTime) {
    drop(File::open(path).and_then(|file| file.set_modified(time)));
}
