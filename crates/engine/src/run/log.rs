//! What a task's program prints. It goes to a file under `logs/` in the cache, which stays there if the task fails and
//! moves into a pack if it succeeds.

use std::{
    cell::OnceCell,
    collections::HashMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};

use crate::{
    coordinates::Coordinates,
    key::digest::Digest,
    plan::{Plan, TaskId},
    system::{blob::Blob, files},
};

/// How much of a log's end is kept in the task's record, for `show`.
const END_BYTES: u64 = 1 << 16;

fn folder(cache: &Path) -> PathBuf {
    cache.join("logs")
}

/// How the names of a task's log files begin. Each goes on with the key that the task ran under.
fn task_part(stage: &str, coordinates: &Coordinates) -> String {
    Digest::of(&(stage, coordinates)).to_string()[..32].to_owned()
}

pub fn path(cache: &Path, stage: &str, coordinates: &Coordinates, key: Digest) -> PathBuf {
    folder(cache).join(format!("{}-{}.log", task_part(stage, coordinates), key.short()))
}

/// The log files of unfinished runs, by their `task_part`.
pub struct Unfinished(HashMap<String, Vec<PathBuf>>);

impl Unfinished {
    pub fn list(cache: &Path) -> Self {
        let mut logs = HashMap::<String, Vec<PathBuf>>::new();
        for path in files::matching(&folder(cache), "*.log").unwrap_or_default() {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let task = name.split('-').next().unwrap_or_default().to_owned();
            if task.len() == 32 && task.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                logs.entry(task).or_default().push(path);
            }
        }
        Self(logs)
    }

    pub fn of(&self, plan: &Plan, id: TaskId) -> &[PathBuf] {
        let name = || task_part(&plan.stage_of(id).name, &plan.tasks[id].coordinates);
        if self.0.is_empty() { &[] } else { self.0.get(&name()).map_or(&[], Vec::as_slice) }
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.values().flatten()
    }
}

/// The log of a task that is being run. Its file is made when the operation first asks for it.
pub(crate) struct Log {
    path: PathBuf,
    file: OnceCell<File>,
    is_stored: bool,
}

impl Log {
    pub fn new(cache: &Path, stage: &str, coordinates: &Coordinates, key: Digest) -> Self {
        Self { path: path(cache, stage, coordinates, key), file: OnceCell::new(), is_stored: false }
    }

    /// Opens it for reading and appending. It holds every attempt of this run, and nothing of earlier runs.
    pub fn open(&self) -> Result<File> {
        let open = || {
            if let Some(file) = self.file.get() {
                return file.try_clone();
            }
            fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
            drop(fs::remove_file(&self.path));
            let file = File::options().read(true).append(true).create(true).open(&self.path)?;
            self.file.get_or_init(|| file).try_clone()
        };
        open().map_err(|cause| Error::writing(&self.path, cause))
    }

    pub fn size(&self) -> u64 {
        self.file.get().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len())
    }

    /// The log's end, and the whole of it if that is longer. The file is removed once this `Log` is dropped.
    pub fn finish(&mut self) -> Result<(String, Option<Blob>)> {
        self.is_stored = true;
        let Some(file) = self.file.get() else { return Ok(Default::default()) };
        let read = || {
            Ok((
                files::end(file, END_BYTES)?,
                (self.size() > END_BYTES).then(|| Blob::of_file(&self.path)).transpose()?,
            ))
        };
        read().map_err(|cause| Error::reading(&self.path, cause))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if self.is_stored && self.file.take().is_some() {
            drop(fs::remove_file(&self.path));
        }
    }
}
