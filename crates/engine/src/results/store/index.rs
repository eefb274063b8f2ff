//! What is in the packs, and where. The file `index` only saves reading them: whatever it lacks, or has wrong, is
//! rebuilt from the packs.
//!
//! The file holds a line that names its format, the shards, a header, and in its last bytes the place of that header.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{
    TaskRecord, folder,
    pack::{self, Kind, Record},
    shards::{Piece, Shards},
};
use crate::{
    inputs::snapshot::Stamp,
    key::{
        digest::{Digest, encode},
        recipe::Contents,
    },
    system::files,
};

const FORMAT: &[u8] = b"calibo index 3\n";
/// Room for the longest encoding of a `Piece`.
const FOOTER: usize = 64;

/// The fields of a task's record that the index keeps.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub contents: Arc<Contents>,
    pub platform: Box<str>,
    pub seconds: f64,
    pub finished: u64,
    /// The digest of the whole record.
    pub record: Digest,
    /// The key of its recipe, and the digest of what its programs read.
    pub seen: Option<(Digest, Digest)>,
    /// Whether its files were all there when it was indexed, which saves looking for each.
    was_whole: bool,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Location {
    pub kind: Kind,
    /// An index into `Index::packs`.
    pub pack: usize,
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pack {
    pub name: String,
    /// Its size and time when it was read, or `None` while this process is writing it.
    stamp: Option<(u64, Duration)>,
    /// The offset at which each damaged stretch begins.
    pub damage: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    packs: Vec<Pack>,
    durations: HashMap<Digest, (f64, usize)>,
    pieces: [Vec<(u8, Piece)>; 4],
}

#[derive(Default)]
pub struct Index {
    pub packs: Vec<Pack>,
    pub records: Shards<Location>,
    /// For each key, the latest execution that gave each distinct output, with the very latest last.
    pub outcomes: Shards<Vec<Arc<Outcome>>>,
    /// For the key of each recipe that runs a program, the keys of its results.
    pub variants: Shards<Vec<Digest>>,
    /// The records of each task, by the digest of its stage and coordinates.
    pub history: Shards<Vec<Digest>>,
    /// The total seconds and the number of tasks, for each class.
    pub durations: HashMap<Digest, (f64, usize)>,
    /// Whether it holds anything that its file does not.
    pub is_changed: bool,
    /// The packs that this user may not read. They are left out, and tried again each time.
    pub unreadable: Vec<PathBuf>,
}

impl Pack {
    /// Whether the file is still as it was when it was read.
    pub fn is_unchanged(&self, cache: &Path) -> bool {
        self.stamp.is_some() && self.stamp == stamp(cache, &self.name)
    }
}

impl Index {
    pub fn path(cache: &Path) -> PathBuf {
        cache.join("index")
    }

    /// Reads the header of the index's file, and the packs that were written since.
    pub fn open(cache: &Path) -> Result<Self> {
        let is_unchanged = |pack: &Pack| pack.is_unchanged(cache);
        let Some(mut index) = Self::read(cache).filter(|index| index.packs.iter().all(is_unchanged)) else {
            return Self::rebuild(cache);
        };
        index.add_new_packs(cache)?;
        if index.is_damaged() { Self::rebuild(cache) } else { Ok(index) }
    }

    /// Reads every pack, which checks every byte.
    pub fn rebuild(cache: &Path) -> Result<Self> {
        let mut index = Self { is_changed: true, ..Self::default() };
        index.add_new_packs(cache).map(|()| index)
    }

    pub fn is_damaged(&self) -> bool {
        self.records.is_damaged || self.outcomes.is_damaged || self.variants.is_damaged || self.history.is_damaged
    }

    fn read(cache: &Path) -> Option<Self> {
        let mut file = File::open(Self::path(cache)).ok()?;
        let (mut format, mut footer) = ([0; FORMAT.len()], [0; FOOTER]);
        file.read_exact(&mut format).ok().filter(|()| format == FORMAT)?;
        file.seek(SeekFrom::End(-(FOOTER as i64))).and_then(|_| file.read_exact(&mut footer)).ok()?;
        let header = postcard::from_bytes::<Piece>(&footer).ok()?.read(&file)?;
        let Header { packs, durations, pieces: [records, outcomes, variants, history] } =
            postcard::from_bytes(&header).ok()?;
        let file = Arc::new(file);
        Some(Self {
            packs,
            records: Shards::stored_in(&file, records),
            outcomes: Shards::stored_in(&file, outcomes),
            variants: Shards::stored_in(&file, variants),
            history: Shards::stored_in(&file, history),
            durations,
            ..Self::default()
        })
    }

    pub fn write(&self, cache: &Path) -> Result<()> {
        let stamped = |pack: &Pack| Pack { stamp: pack.stamp.or_else(|| stamp(cache, &pack.name)), ..pack.clone() };
        let fill = |file: &mut File| -> io::Result<()> {
            file.write_all(FORMAT)?;
            let pieces = [
                self.records.write(file)?,
                self.outcomes.write(file)?,
                self.variants.write(file)?,
                self.history.write(file)?,
            ];
            let packs = self.packs.iter().map(stamped).collect();
            let header = encode(&Header { packs, durations: self.durations.clone(), pieces });
            let mut footer = encode(&Piece::write(file, &header)?);
            footer.resize(FOOTER, 0);
            file.write_all(&footer)
        };
        let path = Self::path(cache);
        files::replace_with(&path, |file| fill(file).map_err(|cause| Error::writing(&path, cause)))
    }

    fn add_new_packs(&mut self, cache: &Path) -> Result<()> {
        let mut names = folder::packs(cache)?;
        let known: HashSet<&String> = self.packs.iter().map(|pack| &pack.name).collect();
        names.retain(|name| !known.contains(name));
        for name in names {
            let (path, number) = (folder::pack(cache, &name), self.packs.len());
            if File::open(&path).is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied) {
                self.unreadable.push(path);
                continue;
            }
            self.packs.push(Pack { stamp: stamp(cache, &name), name, damage: Vec::new() });
            self.is_changed = true;
            let scanned = pack::scan(&path, 0, |record, offset| {
                self.add(&record, number, offset);
                Ok(())
            });
            self.packs[number].damage = match scanned {
                // Another process's `gc` has removed it.
                Err(_) if !path.exists() => Vec::new(),
                scanned => scanned?,
            };
        }
        Ok(())
    }

    /// The number of a pack that this process is writing.
    pub fn growing(&mut self, name: &str) -> usize {
        let number = self.packs.iter().rposition(|pack| pack.name == name).unwrap_or_else(|| {
            self.packs.push(Pack { name: name.to_owned(), stamp: None, damage: Vec::new() });
            self.packs.len() - 1
        });
        (self.packs[number].stamp, self.is_changed) = (None, true);
        number
    }

    pub fn add(&mut self, Record { kind, blob }: &Record, pack: usize, offset: u64) {
        if self.records.get(blob.digest).is_some() {
            return;
        }
        self.records.around(blob.digest).insert(blob.digest, Location { kind: *kind, pack, offset, size: blob.size });
        let Some(Ok(task)) = (*kind == Kind::Task).then(|| TaskRecord::decode(blob)) else { return };
        let name = Digest::of(&(&task.stage, &task.coordinates));
        self.history.around(name).entry(name).or_insert_with(|| Vec::with_capacity(1)).push(blob.digest);
        let (seconds, tasks) = self.durations.entry(task.class).or_default();
        (*seconds, *tasks) = (*seconds + task.seconds, *tasks + 1);
        let (key, seen) = (task.key(), task.reads.map(|reads| (task.recipe.key(), reads)));
        if let Some((declared, _)) = seen {
            let keys = self.variants.around(declared).entry(declared).or_insert_with(|| Vec::with_capacity(1));
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        let outcome = Outcome {
            seen,
            was_whole: self.holds(&task.contents),
            contents: Arc::new(task.contents),
            platform: task.platform.into(),
            seconds: task.seconds,
            finished: task.finished,
            record: blob.digest,
        };
        let outcomes = self.outcomes.around(key).entry(key).or_insert_with(|| Vec::with_capacity(1));
        if !outcomes.iter().any(|other| other.contents == outcome.contents && other.finished > outcome.finished) {
            outcomes.retain(|other| other.contents != outcome.contents);
            outcomes.insert(outcomes.partition_point(|other| other.finished <= outcome.finished), Arc::new(outcome));
        }
    }

    /// The results under `key` whose files are all here, with the latest last.
    pub fn outcomes(&mut self, key: Digest) -> Vec<Arc<Outcome>> {
        let mut outcomes = self.outcomes.get(key).cloned().unwrap_or_default();
        outcomes.retain(|outcome| outcome.was_whole || self.holds(&outcome.contents));
        outcomes.retain(|outcome| outcome.seen.is_none_or(|(_, reads)| self.records.get(reads).is_some()));
        outcomes
    }

    fn holds(&mut self, contents: &Contents) -> bool {
        contents.0.iter().all(|&(_, file)| self.records.get(file).is_some())
    }
}

fn stamp(cache: &Path, name: &str) -> Option<(u64, Duration)> {
    let stamp = Stamp::of(&folder::pack(cache, name)).ok()?;
    Some((stamp.size, stamp.modified))
}
