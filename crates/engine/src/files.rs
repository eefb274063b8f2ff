//! Reading and writing the project's own files.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Component, Path, PathBuf},
};

use calibo_base::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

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

/// The most that one input, output or record may hold.
pub const MAX_BYTES: u64 = 1 << 30;

/// The temporary file of `replace`. Its name is fixed, so the next write reuses one that a killed run left.
fn staging(path: &Path) -> PathBuf {
    path.with_file_name(".calibo-writing")
}

/// Writes, syncs and then renames, so a reader sees the old file or the new one, never a half-written one.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = loop {
            // Two runs with different caches may publish at once. The one that waited for the
            // lock finds its file renamed, and starts again.
            let file = File::options().create(true).append(true).open(staging(path))?;
            file.lock()?;
            if same_file::Handle::from_path(staging(path)).ok()
                == Some(same_file::Handle::from_file(file.try_clone()?)?)
            {
                break file;
            }
        };
        file.set_len(0)?;
        let written =
            file.write_all(bytes).and_then(|()| file.sync_all()).and_then(|()| fs::rename(staging(path), path));
        written.inspect_err(|_| drop(fs::remove_file(staging(path))))
    };
    write().map_err(|cause| Error::writing(path, cause))
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if path.exists() => Err(Error::writing(path, cause)),
        _ => Ok(()),
    }
}

/// The paths that match `pattern` under `folder`, whose own name is taken literally. Hidden ones are left out.
pub fn matching(folder: &Path, pattern: &str) -> std::result::Result<Vec<PathBuf>, glob::PatternError> {
    let anchored = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    Ok(glob::glob_with(&anchored.to_string_lossy(), options)?.flatten().collect())
}

/// Every file below `folder`, as a relative path with `/` as its separator. Hidden ones are left out.
pub fn below(folder: &Path) -> Vec<String> {
    let found = matching(folder, "**/*").into_iter().flatten().filter(|path| path.is_file());
    // The matches have lost any leading `./`.
    let prefix = folder.strip_prefix(".").unwrap_or(folder);
    found.filter_map(|path| Some(path.strip_prefix(prefix).ok()?.to_string_lossy().replace('\\', "/"))).collect()
}

/// Whether `path` stays inside the folder that it is joined to.
pub fn is_contained(path: &str) -> bool {
    !path.is_empty()
        && !path.contains(['\\', '\0'])
        && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// Reads a JSON record whose `format` may be any from 1 to `format`.
pub fn read_record<T: DeserializeOwned>(path: &Path, format: u32) -> Result<Option<T>> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Some(bytes) = read(path, MAX_BYTES)? else { return Ok(None) };
    let damaged = |cause: serde_json::Error| {
        Error::input(format!("{} is damaged: {cause}", path.display()))
            .hint("restore it from version control, or delete it to make it anew")
    };
    let found = serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.format;
    if !(1..=format).contains(&found) {
        return Err(Error::input(format!(
            "{} has format {found}, but this calibo reads format {format}",
            path.display()
        ))
        .hint("use a newer calibo"));
    }
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}

/// Writes a JSON record, unless the file holds it already.
pub fn write_record(path: &Path, record: &impl Serialize) -> Result<()> {
    let mut bytes = serde_json::to_vec_pretty(record).map_err(|cause| Error::failure(cause.to_string()))?;
    bytes.push(b'\n');
    if read(path, MAX_BYTES)?.as_ref() == Some(&bytes) { Ok(()) } else { replace(path, &bytes) }
}
