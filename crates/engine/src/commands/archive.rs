//! An archive holds cached results in one file: a line that names the format, the digest of the list of records, and
//! then the records, laid out as in a pack.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufWriter, Read, Write},
    path::Path,
};

use calibo_base::{Error, Result};

use super::transfer::each_result;
use crate::{
    key::digest::Digest,
    results::{
        Results,
        store::{
            Store,
            pack::{self, Kind},
        },
    },
};

const FORMAT: &[u8] = b"calibo archive 1\n";
const HEADER: usize = FORMAT.len() + 32;

/// Writes the results of all wanted tasks except the pinned ones, and returns how many it wrote.
pub fn export(results: &Results, path: &Path, with_logs: bool) -> Result<usize> {
    check_replaceable(path)?;
    let (mut records, mut tasks) = (Vec::new(), 0);
    each_result(results, &[results.store], |id, result| {
        let missing = || {
            Error::input(format!("{} is not in the cache", results.plan.name(id)))
                .hint("run `repro` on these targets first, with --force if it relies on committed results")
        };
        let outcome = result.and_then(|(key, output)| results.store.outcome_giving(key, output)).ok_or_else(missing)?;
        tasks += 1;
        results.store.records(&outcome, with_logs).map(|own| records.extend(own))
    })?;
    let mut seen = HashSet::new();
    records.retain(|record| seen.insert(record.blob.digest));
    let digests = Vec::from_iter(records.iter().map(|record| record.blob.digest));

    let failed = |cause| Error::writing(path, cause);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut file = tempfile::Builder::new()
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))
        .map_err(failed)?;
    file.write_all(&[FORMAT, &Digest::of(&digests).0].concat()).map_err(failed)?;
    let mut buffer = BufWriter::new(file.as_file());
    records.iter().try_for_each(|record| record.write(&mut buffer, &failed))?;
    buffer.into_inner().map_err(|refusal| failed(refusal.into_error()))?;
    file.as_file().sync_all().and_then(|()| file.persist(path).map_err(|refusal| refusal.error)).map_err(failed)?;
    Ok(tasks)
}

/// Refuses to overwrite anything but an earlier archive, so that a mistyped path cannot destroy a file of the study.
fn check_replaceable(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(FORMAT.len() as u64).read_to_end(&mut start));
        read.map_err(|cause| Error::reading(path, cause))?;
    }
    if start.is_empty() || start == FORMAT {
        return Ok(());
    }
    Err(Error::input(format!("{} exists and is not an archive, so it is left as it is", path.display()))
        .hint("name another file with --out"))
}

/// An archive whose every byte has been checked.
pub struct Archive<'a> {
    path: &'a Path,
    pub tasks: usize,
}

impl<'a> Archive<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut header = Vec::new();
        let failed = |cause| Error::reading(path, cause);
        File::open(path).and_then(|file| file.take(HEADER as u64).read_to_end(&mut header)).map_err(failed)?;
        let Some(listed) = header.strip_prefix(FORMAT) else {
            return Err(Error::input(format!("{} is not an archive that this calibo can read", path.display()))
                .hint("make one with `calibo export`, or use a newer calibo"));
        };
        let mut records = Vec::new();
        let mut tasks = 0;
        let list = |record: pack::Record, _| {
            tasks += usize::from(record.kind == Kind::Task);
            records.push(record.blob.digest);
            Ok(())
        };
        if !pack::scan(path, HEADER as u64, list)?.is_empty() || Digest::of(&records).0 != listed {
            return Err(Error::input(format!("{} is damaged or cut short, so nothing was imported", path.display()))
                .hint("copy or export it again"));
        }
        Ok(Self { path, tasks })
    }

    pub fn import(&self, store: &Store) -> Result<()> {
        let known = HashSet::<Digest>::from_iter(store.keys());
        store.copy_in(self.path, HEADER as u64)?;
        let arrived = store.keys().into_iter().filter(|key| !known.contains(key));
        arrived.filter_map(|key| store.seen(&*store.outcome(key)?)).for_each(|seen| store.foreign.note(&seen));
        Ok(())
    }
}
