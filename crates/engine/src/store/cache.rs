//! Finding and adding results. The index lives in memory only, and is rebuilt from the packs at
//! every opening, which checks every byte.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use calibo_base::{Error, Result};

use super::{
    FinishedTask, TaskRecord, folder,
    pack::{self, Kind},
};
use crate::{
    code::Code,
    coordinates::Coordinates,
    digest::{Digest, encode},
    recipe::Contents,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Reads without waiting, perhaps while another process writes.
    Peek,
    /// Waits until no process is writing, and then reads.
    Read,
    /// Waits for an exclusive lock, and then reads and writes.
    Write,
}

/// The fields of a task's record that are kept in memory.
#[derive(Debug)]
pub struct Outcome {
    pub contents: Arc<Contents>,
    pub platform: Box<str>,
    pub seconds: f64,
    pub finished: u64,
    /// The digest of the whole record.
    pub record: Digest,
}

#[derive(Debug, Clone, Copy)]
struct Location {
    kind: Kind,
    pack: usize,
    offset: u64,
    size: u64,
}

#[derive(Default)]
struct Index {
    packs: Vec<PathBuf>,
    records: HashMap<Digest, Location>,
    /// The latest execution under each key.
    outcomes: HashMap<Digest, Arc<Outcome>>,
    /// The records of each task, by the digest of its stage and coordinates.
    history: HashMap<Digest, Vec<Digest>>,
    /// The total seconds and the number of tasks, for each class.
    durations: HashMap<Digest, (f64, usize)>,
    /// This process's pack, its number and its length.
    writer: Option<(Arc<File>, usize, u64)>,
}

pub struct Store {
    folder: PathBuf,
    index: Mutex<Index>,
    /// The pack and the offset at which each damaged stretch begins.
    pub damage: Vec<(PathBuf, u64)>,
    _lock: Option<File>,
}

impl Store {
    pub fn open(folder: &Path, access: Access, on_wait: &dyn Fn()) -> Result<Self> {
        let lock = folder::enter(folder, access, on_wait)?;
        let mut index = Index { packs: folder::packs(folder)?, ..Index::default() };
        let mut damage = Vec::new();
        for (number, path) in index.packs.clone().into_iter().enumerate() {
            match pack::scan(&path, 0, |record| index.add(&record, number)) {
                Err(_) if access == Access::Peek && !path.exists() => {}
                scanned => damage.extend(
                    scanned
                        .map_err(|cause| Error::reading(&path, cause))?
                        .into_iter()
                        .map(|offset| (path.clone(), offset)),
                ),
            }
        }
        Ok(Self { folder: folder.into(), index: Mutex::new(index), damage, _lock: lock })
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The latest result under `key`, if all its files are here.
    pub fn outcome(&self, key: Digest) -> Option<Arc<Outcome>> {
        let index = self.index();
        index
            .outcomes
            .get(&key)
            .filter(|outcome| outcome.contents.0.iter().all(|(_, file)| index.records.contains_key(file)))
            .cloned()
    }

    pub fn keys(&self) -> Vec<Digest> {
        self.index().outcomes.keys().copied().collect()
    }

    /// The size of a record in bytes, if the cache has it.
    pub fn size(&self, digest: Digest) -> Option<u64> {
        self.index().records.get(&digest).map(|location| location.size)
    }

    /// The records that the result under `key` consists of, in the order that they must be added.
    pub fn closure(&self, key: Digest) -> Result<Vec<Digest>> {
        let Some(outcome) = self.outcome(key) else { return Ok(Vec::new()) };
        let listing = Some(self.decode::<TaskRecord>(outcome.record)?.recipe.code)
            .filter(|&listing| self.size(listing).is_some());
        Ok(outcome.contents.0.iter().map(|(_, file)| *file).chain(listing).chain([outcome.record]).collect())
    }

    pub fn digests(&self) -> Vec<Digest> {
        self.index().records.keys().copied().collect()
    }

    pub fn packs(&self) -> Vec<PathBuf> {
        self.index().packs.clone()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The pack that holds a record, and the offset there.
    pub fn locate(&self, digest: Digest) -> Option<(PathBuf, u64)> {
        let index = self.index();
        index.records.get(&digest).map(|location| (index.packs[location.pack].clone(), location.offset))
    }

    /// Reads a record, and checks its bytes against the digest once more.
    pub fn read(&self, digest: Digest) -> Result<Vec<u8>> {
        read_located(self.locate(digest).as_ref(), digest).map_err(|error| error.context(self.folder.display()))
    }

    pub fn decode<T: serde::de::DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        postcard::from_bytes(&self.read(digest)?)
            .map_err(|cause| Error::failure(format!("the record {} is unreadable: {cause}", digest.short())))
    }

    /// Every recorded execution of the task of this name, under any key.
    pub fn history(&self, stage: &str, coordinates: &Coordinates) -> Vec<TaskRecord> {
        let records = self.index().history.get(&Digest::of(&(stage, coordinates))).cloned().unwrap_or_default();
        records.into_iter().filter_map(|record| self.decode(record).ok()).collect()
    }

    /// The mean seconds of a class's recorded tasks.
    pub fn typical_seconds(&self, class: Digest) -> Option<f64> {
        self.index().durations.get(&class).map(|&(seconds, tasks)| seconds / tasks as f64)
    }

    pub fn put(&self, finished: &FinishedTask) -> Result<()> {
        self.append(finished.records())
    }

    /// Stores the code's listing, so that `status` can later name the files that changed.
    pub fn put_code(&self, code: &Code) -> Result<()> {
        if self.size(code.digest).is_some() { Ok(()) } else { self.put_blob(code.digest, &encode(&code.listing)) }
    }

    pub fn put_blob(&self, digest: Digest, bytes: &[u8]) -> Result<()> {
        self.append([(Kind::Blob, digest, bytes)])
    }

    fn append<'a>(&self, records: impl IntoIterator<Item = (Kind, Digest, &'a [u8])>) -> Result<()> {
        let mut index = self.index();
        let records: Vec<_> =
            records.into_iter().filter(|(_, digest, _)| !index.records.contains_key(digest)).collect();
        let failed = |cause: io::Error| {
            Error::writing(&self.folder, cause).hint("free some space, or use --cache DIR; finished tasks are kept")
        };
        let (file, number, mut offset) = match index.writer.clone() {
            Some(writer) => writer,
            None => {
                let (file, path) = folder::new_pack(&self.folder).map_err(failed)?;
                index.packs.push(path);
                (Arc::new(file), index.packs.len() - 1, 0)
            }
        };
        let mut buffer = BufWriter::with_capacity(1 << 16, &*file);
        let written = records
            .iter()
            .try_for_each(|&(kind, digest, bytes)| pack::write(&mut buffer, kind, digest, bytes))
            .and_then(|()| buffer.flush());
        drop(buffer.into_parts());
        if let Err(cause) = written {
            // If the torn record cannot be cut off, later ones go to a new pack.
            index.writer = file.set_len(offset).ok().map(|()| (file, number, offset));
            return Err(failed(cause));
        }
        for (kind, digest, bytes) in records {
            index.add(&pack::Record { kind, digest, offset, bytes }, number);
            offset += pack::HEADER + bytes.len() as u64;
        }
        index.writer = Some((file, number, offset));
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        let writer = self.index().writer.clone();
        writer.map_or(Ok(()), |(file, ..)| file.sync_data()).map_err(|cause| Error::writing(&self.folder, cause))
    }

    /// Copies the records that `keep` accepts out of `packs`, and deletes each pack in turn so that little extra room
    /// is needed. If the process is killed in between, it leaves duplicates, which do no harm.
    pub fn rewrite(&self, packs: &[PathBuf], keep: &dyn Fn(Digest) -> bool) -> Result<()> {
        for path in packs {
            let mut index = self.index();
            let number = index.packs.iter().position(|other| other == path);
            let moving: HashSet<Digest> = index
                .records
                .extract_if(|_, location| Some(location.pack) == number)
                .map(|(digest, _)| digest)
                .collect();
            drop(index);
            let mut copied = Ok(());
            let copy = |record: pack::Record| {
                if copied.is_ok() && moving.contains(&record.digest) && keep(record.digest) {
                    copied = self.append([(record.kind, record.digest, record.bytes)]);
                }
            };
            pack::scan(path, 0, copy).map_err(|cause| Error::reading(path, cause))?;
            copied.and_then(|()| self.sync())?;
            fs::remove_file(path).map_err(|cause| Error::writing(path, cause))?;
        }
        Ok(())
    }

    /// Writes records in the form of a pack.
    pub fn copy_out(&self, digests: &[Digest], mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for &digest in digests {
            let bytes = self.read(digest)?;
            let mut framed = Vec::new();
            let kind = self.index().records[&digest].kind;
            pack::write(&mut framed, kind, digest, &bytes).map_err(|cause| Error::failure(cause.to_string()))?;
            write(&framed)?;
        }
        Ok(())
    }

    /// Adds the records in a file from `start` on.
    pub fn copy_in(&self, path: &Path, start: u64) -> Result<()> {
        let mut copied = Ok(());
        let copy = |record: pack::Record| {
            copied = copied.clone().and_then(|()| self.append([(record.kind, record.digest, record.bytes)]))
        };
        pack::scan(path, start, copy).map_err(|cause| Error::reading(path, cause))?;
        copied.and_then(|()| self.sync())
    }
}

/// Reads a record without opening the cache.
pub fn read_located(location: Option<&(PathBuf, u64)>, digest: Digest) -> Result<Vec<u8>> {
    location.and_then(|(pack, offset)| pack::read(pack, *offset, digest).ok().flatten()).ok_or_else(|| {
        Error::failure(format!("the cache has lost {}", digest.short())).hint("run `repro` again, which repairs it")
    })
}

impl Index {
    fn add(&mut self, record: &pack::Record, pack: usize) {
        let location =
            Location { kind: record.kind, pack, offset: record.offset, size: pack::HEADER + record.bytes.len() as u64 };
        if self.records.insert(record.digest, location).is_some() || record.kind != Kind::Task {
            return;
        }
        let Ok(task) = postcard::from_bytes::<TaskRecord>(record.bytes) else { return };
        self.history.entry(Digest::of(&(&task.stage, &task.coordinates))).or_default().push(record.digest);
        let (seconds, tasks) = self.durations.entry(task.class).or_default();
        (*seconds, *tasks) = (*seconds + task.seconds, *tasks + 1);
        let key = task.recipe.key();
        if self.outcomes.get(&key).is_none_or(|other| other.finished <= task.finished) {
            let TaskRecord { contents, platform, seconds, finished, .. } = task;
            let contents = Arc::new(contents);
            let platform = platform.into();
            self.outcomes
                .insert(key, Arc::new(Outcome { contents, platform, seconds, finished, record: record.digest }));
        }
    }
}
