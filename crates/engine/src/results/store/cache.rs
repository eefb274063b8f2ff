//! Finding and adding results.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use calibo_base::{Error, Result};

use super::{
    Access, FinishedTask, TaskRecord,
    folder::{self, OpenPack},
    foreign::Foreign,
    index::{Index, Outcome, Pack},
    pack::{self, Record},
};
use crate::{
    coordinates::Coordinates,
    inputs::declared::{tree_digest, trees_in},
    key::{
        code::Code,
        digest::{Digest, encode},
        reads::{Reads, Seen},
    },
    system::{
        blob::{Blob, Storage},
        files,
    },
};

/// A record of this size gets a pack of its own, so that writing it holds up no other task and `gc` need not copy it.
pub const LARGE_BYTES: u64 = 64 << 20;

pub struct Store {
    folder: PathBuf,
    access: Access,
    index: Mutex<Index>,
    /// The pack that this process adds its small records to.
    open_pack: Mutex<Option<OpenPack>>,
    /// The reads that have been decoded. Many results share the same.
    reads: Mutex<HashMap<Digest, Arc<Reads>>>,
    pub foreign: Foreign,
    _lock: Option<File>,
}

impl Store {
    /// Opens the cache in `folder`. `note` gets a sentence on anything that takes time, or that the user should know.
    pub fn open(folder: &Path, access: Access, note: &dyn Fn(&str)) -> Result<Self> {
        let lock = folder::enter(folder, access, note)?;
        let index = Mutex::new(if access == Access::Audit { Index::rebuild(folder) } else { Index::open(folder) }?);
        let (open_pack, reads, foreign) = (Mutex::default(), Mutex::default(), Foreign::read(folder));
        let store = Self { folder: folder.into(), access, index, open_pack, reads, foreign, _lock: lock };
        for pack in store.ask(|index| index.unreadable.clone()) {
            note(&format!(
                "{} is skipped, since you may not read it. Its owner can run `chmod g+r` on it.",
                pack.display()
            ));
        }
        let mut damaged: Vec<PathBuf> = store.damage().into_iter().map(|(pack, _)| pack).collect();
        damaged.dedup();
        match access {
            _ if damaged.is_empty() => {}
            Access::Write => {
                note("Repairing the cache; what was cut off or damaged will be computed again.");
                store.rewrite(&damaged, &|_| true)?;
            }
            // The index may know nothing of the damage, and would keep the next writer from repairing it.
            Access::Audit => drop(fs::remove_file(Index::path(folder))),
            _ => {}
        }
        Ok(store)
    }

    /// Asks the index. If a part of its file turns out to be damaged, it is rebuilt and asked again.
    fn ask<T>(&self, question: impl Fn(&mut Index) -> T) -> T {
        let mut index = lock(&self.index);
        let answer = question(&mut index);
        if !index.is_damaged() {
            return answer;
        }
        *index = Index::rebuild(&self.folder).unwrap_or_default();
        question(&mut index)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The packs that nobody adds to, and that are as they were read. Only these may be rewritten.
    pub fn settled_packs(&self) -> Vec<PathBuf> {
        self.ask(|index| index.packs.iter().filter_map(|pack| self.settled(pack)).collect())
    }

    fn settled(&self, pack: &Pack) -> Option<PathBuf> {
        let path = folder::pack(&self.folder, &pack.name);
        // In this order, a writer that ends between the two checks is still noticed.
        (!folder::is_being_written(&path) && pack.is_unchanged(&self.folder)).then_some(path)
    }

    /// The pack and the offset at which each damaged stretch begins.
    pub fn damage(&self) -> Vec<(PathBuf, u64)> {
        self.ask(|index| {
            let stretches = index.packs.iter().flat_map(|pack| pack.damage.iter().map(move |&at| (pack, at)));
            stretches.filter_map(|(pack, at)| Some((self.settled(pack)?, at))).collect()
        })
    }

    pub fn keys(&self) -> Vec<Digest> {
        self.ask(|index| index.outcomes.keys())
    }

    pub fn digests(&self) -> Vec<Digest> {
        self.ask(|index| index.records.keys())
    }

    /// The latest result under `key`, if all its files are here.
    pub fn outcome(&self, key: Digest) -> Option<Arc<Outcome>> {
        self.outcomes(key).pop()
    }

    /// The latest result of the recipe with the key `declared`, for each set of reads. Each comes with its own key, and
    /// the very latest is first.
    pub fn runs(&self, declared: Digest) -> Vec<(Digest, Arc<Outcome>)> {
        let keys = self.ask(|index| index.variants.get(declared).cloned()).unwrap_or_else(|| vec![declared]);
        let mut runs = Vec::from_iter(keys.into_iter().filter_map(|key| Some((key, self.outcome(key)?))));
        runs.sort_by_key(|(_, outcome)| Reverse(outcome.finished));
        runs
    }

    /// When the recipe last ran, in milliseconds since 1970.
    pub fn last_run(&self, declared: Digest) -> u64 {
        self.runs(declared).first().map_or(0, |(_, outcome)| outcome.finished)
    }

    /// What the result's programs were seen to read. Reads that cannot be read back hold nowhere.
    pub fn seen(&self, outcome: &Outcome) -> Option<Seen> {
        let (declared, digest) = outcome.seen?;
        let read = || Arc::new(self.listing(digest).unwrap_or_else(Reads::lost));
        Some(Seen { declared, digest, reads: lock(&self.reads).entry(digest).or_insert_with(read).clone() })
    }

    /// Each distinct result under `key`. There are several if a program that is not repeatable has run again.
    pub fn outcomes(&self, key: Digest) -> Vec<Arc<Outcome>> {
        self.ask(|index| index.outcomes(key))
    }

    /// The result under `key` whose output has this digest.
    pub fn outcome_giving(&self, key: Digest, output: Digest) -> Option<Arc<Outcome>> {
        self.outcomes(key).into_iter().find(|outcome| outcome.contents.digest() == output)
    }

    pub fn holds(&self, digest: Digest) -> bool {
        self.ask(|index| index.records.get(digest).is_some())
    }

    /// A record, with the pack that holds it and its offset there.
    pub fn locate(&self, digest: Digest) -> Result<(Record, PathBuf, u64)> {
        let found = self.ask(|index| {
            let location = *index.records.get(digest)?;
            Some((location, folder::pack(&self.folder, &index.packs.get(location.pack)?.name)))
        });
        let (location, path) = found.ok_or_else(|| {
            Error::damage(format!("the cache {} has lost {}", self.folder.display(), digest.short()))
                .hint("run `repro` again, which repairs it")
        })?;
        let storage = Storage { index: Some(Index::path(&self.folder)), ..pack::storage(&path, location.offset) };
        Ok((Record { kind: location.kind, blob: Blob::stored(digest, location.size, storage) }, path, location.offset))
    }

    pub fn blob(&self, digest: Digest) -> Result<Blob> {
        self.locate(digest).map(|(record, ..)| record.blob)
    }

    pub fn task(&self, record: Digest) -> Result<TaskRecord> {
        TaskRecord::decode(&self.blob(record)?)
    }

    /// A listing of code or of files, if the cache has it.
    pub fn listing<T: serde::de::DeserializeOwned>(&self, digest: Digest) -> Option<T> {
        postcard::from_bytes(&self.blob(digest).ok()?.read().ok()?).ok()
    }

    /// The records that a result consists of, in the order that they must be added. A log may hold anything that a
    /// program printed, so it is left out unless `with_logs`.
    pub fn records(&self, outcome: &Outcome, with_logs: bool) -> Result<Vec<Record>> {
        let mut task = self.task(outcome.record)?;
        let own = match with_logs || (task.log.is_empty() && task.whole_log.is_none()) {
            true => self.locate(outcome.record)?.0,
            false => {
                (task.log, task.whole_log) = Default::default();
                task.record()
            }
        };
        let optional = [Some(task.recipe.code), task.whole_log, task.data, task.reads].into_iter().flatten();
        let optional = optional.chain(trees_in(&task.recipe.params).filter_map(tree_digest));
        let digests = outcome.contents.0.iter().map(|(_, file)| *file).chain(optional.filter(|&it| self.holds(it)));
        digests.map(|digest| Ok(self.locate(digest)?.0)).chain([Ok(own)]).collect()
    }

    /// Every recorded execution of the task of this name, under any key.
    pub fn history(&self, stage: &str, coordinates: &Coordinates) -> Vec<TaskRecord> {
        let name = Digest::of(&(stage, coordinates));
        let records = self.ask(|index| index.history.get(name).cloned());
        records.into_iter().flatten().filter_map(|record| self.task(record).ok()).collect()
    }

    /// The mean seconds of a class's recorded tasks.
    pub fn typical_seconds(&self, class: Digest) -> Option<f64> {
        self.ask(|index| index.durations.get(&class).map(|&(seconds, tasks)| seconds / tasks as f64))
    }

    pub fn put(&self, finished: &FinishedTask) -> Result<()> {
        self.append(finished.records())
    }

    /// Stores the code's listing, so that `status` can later name the files that changed.
    pub fn put_code(&self, code: &Code) -> Result<()> {
        if self.holds(code.digest) { Ok(()) } else { self.put_blob(Blob::held(encode(&code.listing))) }
    }

    pub fn put_blob(&self, blob: Blob) -> Result<()> {
        self.append(vec![Record::of_blob(blob)])
    }

    /// Adds the records that the cache lacks.
    pub fn append(&self, mut records: Vec<Record>) -> Result<()> {
        let mut seen = HashSet::new();
        records.retain(|record| seen.insert(record.blob.digest));
        let is_large = |record: &mut Record| record.blob.size >= LARGE_BYTES && record.kind == pack::Kind::Blob;
        for record in records.extract_if(.., is_large) {
            let mut own_pack = None;
            self.append_to(&mut own_pack, vec![record])?;
            let synced = own_pack.map_or(Ok(()), |pack| pack.file.sync_data());
            synced.map_err(|cause| Error::writing(&self.folder, cause))?;
        }
        self.append_to(&mut lock(&self.open_pack), records)
    }

    fn append_to(&self, slot: &mut Option<OpenPack>, mut records: Vec<Record>) -> Result<()> {
        records.retain(|record| !self.holds(record.blob.digest));
        if records.is_empty() {
            return Ok(());
        }
        let failed = |cause: io::Error| {
            let cure = match cause.kind() {
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => "make it writable",
                _ => "free some space",
            };
            Error::writing(&self.folder, cause).hint(format!("{cure}, or use --cache DIR; finished tasks are kept"))
        };
        let mut pack = slot.take().map_or_else(|| OpenPack::create(&self.folder), Ok).map_err(failed)?;
        let start = pack.length;
        let written = pack.append(&records, &failed);
        if written.is_ok() {
            self.ask(|index| {
                let (number, mut offset) = (index.growing(&pack.name), start);
                for record in &records {
                    index.add(record, number, offset);
                    offset += record.length();
                }
            });
        }
        // If a torn record cannot be cut off, later ones go to a new pack.
        *slot = Some(pack).filter(|pack| written.is_ok() || pack.file.set_len(start).is_ok());
        written
    }

    pub fn sync(&self) -> Result<()> {
        // Syncing a second handle lets other threads go on writing.
        let file = lock(&self.open_pack).as_ref().map(|pack| pack.file.try_clone());
        file.map_or(Ok(()), |file| file?.sync_data()).map_err(|cause| Error::writing(&self.folder, cause))
    }

    /// Copies the records that `keep` accepts out of `packs`, and deletes each pack in turn so that little extra room
    /// is needed. If the process is killed in between, it leaves duplicates, which do no harm.
    pub fn rewrite(&self, packs: &[PathBuf], keep: &dyn Fn(Digest) -> bool) -> Result<()> {
        let move_out = |path: &PathBuf| {
            pack::scan(path, 0, |record, offset| {
                let digest = record.blob.digest;
                if !self.locate(digest).is_ok_and(|(_, pack, at)| pack == *path && at == offset) {
                    return Ok(());
                }
                self.ask(|index| index.records.around(digest).remove(&digest));
                if keep(digest) { self.append(vec![record]) } else { Ok(()) }
            })?;
            self.sync()?;
            files::remove(path).and_then(|()| files::remove(&folder::marker(path)))
        };
        let moved = packs.iter().try_for_each(move_out);
        let mut index = lock(&self.index);
        *index = Index::default();
        *index = Index::rebuild(&self.folder)?;
        moved
    }

    /// Adds the records in a file from `start` on.
    pub fn copy_in(&self, path: &Path, start: u64) -> Result<()> {
        pack::scan(path, start, |record, _| self.append(vec![record]))?;
        self.sync()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let is_due = self.access.writes() && lock(&self.index).is_changed;
        // Without its index the cache is only slower to open, so a failure is not reported.
        if is_due && self.sync().is_ok() && lock(&self.index).write(&self.folder).is_err() {
            drop(fs::remove_file(Index::path(&self.folder)));
        }
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
