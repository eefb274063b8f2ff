//! What a task's program prints. It goes to a file under `logs/` in the cache, which stays there if the task fails and
//! moves into a pack if it succeeds.

use std::{
    cell::OnceCell,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};

use crate::{
    blob::{Blob, MAX_BYTES},
    coordinates::Coordinates,
    digest::Digest,
    files,
    ledger::{Ledger, TaskOutput},
    plan::TaskId,
};

/// How much of a log's end is kept in the task's record, for `show`.
const END_BYTES: u64 = 1 << 16;

pub fn folder(cache: &Path) -> PathBuf {
    cache.join("logs")
}

fn path(cache: &Path, stage: &str, coordinates: &Coordinates) -> PathBuf {
    folder(cache).join(format!("{}.log", &Digest::of(&(stage, coordinates)).to_string()[..32]))
}

/// The log of a task that is being run. Its file is made when the operation first asks for it.
pub(crate) struct Log {
    path: PathBuf,
    file: OnceCell<File>,
    is_stored: bool,
}

impl Log {
    pub fn new(cache: &Path, stage: &str, coordinates: &Coordinates) -> Self {
        Self { path: path(cache, stage, coordinates), file: OnceCell::new(), is_stored: false }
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
        let read =
            || Ok((end(file, END_BYTES)?, (self.size() > END_BYTES).then(|| Blob::of_file(&self.path)).transpose()?));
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

/// The last `bytes` of a file that is open for reading and appending.
pub fn end(mut file: &File, bytes: u64) -> io::Result<String> {
    let mut end = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    file.take(bytes).read_to_end(&mut end)?;
    Ok(String::from_utf8_lossy(&end).into_owned())
}

/// The log of a task's latest run.
pub struct Found {
    pub text: String,
    /// The file that holds it, if that run is still going or has failed.
    pub unfinished: Option<PathBuf>,
}

/// The log of the task's unfinished run, or else that of its `current` result, or else that of its last result.
pub fn find(ledger: &Ledger, id: TaskId, current: Option<&TaskOutput>) -> Result<Option<Found>> {
    let (store, stage, coordinates) =
        (ledger.store, &ledger.plan.stage_of(id).name, &ledger.plan.tasks[id].coordinates);
    let path = path(store.folder(), stage, coordinates);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if let Some(bytes) = files::read(&path, MAX_BYTES)? {
        return Ok(Some(Found { text: text(&bytes), unfinished: Some(path) }));
    }
    let record = match current.and_then(|known| store.outcome(known.key)) {
        Some(outcome) => Some(store.task(outcome.record)?),
        None => store.history(stage, coordinates).into_iter().max_by_key(|record| record.finished),
    };
    let Some(record) = record else { return Ok(None) };
    let whole = record.whole_log.filter(|&digest| store.holds(digest)).map(|digest| store.blob(digest)?.read());
    Ok(Some(Found { text: whole.transpose()?.map_or(record.log, |bytes| text(&bytes)), unfinished: None }))
}
