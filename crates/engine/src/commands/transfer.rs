//! Copying the wanted results out of a cache, to another cache or to an archive.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use calibo_base::{Error, ErrorKind, Result};
use serde::Serialize;

use crate::{
    key::{digest::Digest, recipe::Recipe},
    plan::TaskId,
    results::{
        Results, TaskOutput,
        store::{Access, Outcome, Store, Usage},
    },
    run::control::Progress,
    survey::{State, Survey},
};

/// How many of the wanted tasks ended in each way. Equal tasks count once, and pinned ones not at all.
#[derive(Debug, Default, Serialize)]
pub struct Transfer {
    pub copied: usize,
    pub bytes: u64,
    /// The destination had them already.
    pub present: usize,
    /// Neither cache has them.
    pub missing: usize,
    /// Their bytes did not match their digests, so they were not copied.
    pub damaged: Vec<String>,
}

/// Calls `visit` with each wanted task that is no pin, and with the key and the output of the result that counts for it,
/// if one of `stores` has that. Tasks that share a key come once. A result that `visit` brings into the project's cache
/// gives the keys of the tasks after it.
pub fn each_result(
    results: &Results,
    stores: &[&Store],
    mut visit: impl FnMut(TaskId, Option<(Digest, Digest)>) -> Result<()>,
) -> Result<()> {
    results.given.require_available()?;
    let mut seen = HashSet::new();
    let survey = Survey::fetching(results, |id, recipe| match seen.insert(recipe.key()) {
        true => visit(id, counting_result(results, id, recipe, stores)),
        false => Ok(()),
    })?;
    results.wanted.iter().filter(|&&id| survey.state(id) == State::Waiting).try_for_each(|&id| visit(id, None))
}

/// The committed result, or else the latest. A carried result may be stored under the key that it was computed with.
fn counting_result(results: &Results, id: TaskId, recipe: &Recipe, stores: &[&Store]) -> Option<(Digest, Digest)> {
    let key = recipe.key();
    let Some(committed) = results.committed.find(id, recipe, key) else {
        let runs = stores.iter().flat_map(|store| store.runs(key).into_iter().map(move |run| (store, run)));
        let runs = runs.map(|(store, (key, outcome))| (TaskOutput::of_outcome(store, key, &outcome), outcome.finished));
        let served = runs.filter(|(known, _)| known.fits_the_files() && results.may_serve(id, known.key, known.digest));
        let (best, _) = served.max_by_key(|(known, finished)| (Reverse(known.changes().len()), *finished))?;
        return Some((best.key, best.digest));
    };
    let is_anywhere = |&key: &Digest| stores.iter().any(|store| store.outcome_giving(key, committed.digest).is_some());
    let later = stores.iter().flat_map(|store| store.runs(key)).map(|(key, _)| key);
    let own = committed.seen.as_ref().map_or(key, |_| committed.key);
    [own, committed.key].into_iter().chain(later).find(is_anywhere).map(|key| (key, committed.digest))
}

/// Copies to the cache `remote` each wanted result that it lacks.
pub fn push(results: &Results, remote: &Store, with_logs: bool, on_progress: &dyn Fn(Progress)) -> Result<Transfer> {
    let (transfer, held) = transfer(results, [results.store, remote], with_logs, on_progress)?;
    Usage::of_pushes(remote.folder(), &results.plan.spec.root).add(held.iter().map(|(key, _)| *key))?;
    // A push takes no lock, so someone's `gc` may have removed what it counted on.
    let now = Store::open(remote.folder(), Access::Peek, &|_| ())?;
    match held.iter().filter(|&&(key, output)| now.outcome_giving(key, output).is_none()).count() {
        0 => Ok(transfer),
        lost => {
            let cause =
                format!("{lost} of the results were removed from {} during the push", remote.folder().display());
            Err(Error::failure(cause).hint("push again"))
        }
    }
}

/// Copies from the cache `remote` each wanted result that the project's cache lacks.
pub fn pull(results: &Results, remote: &Store, on_progress: &dyn Fn(Progress)) -> Result<Transfer> {
    Ok(transfer(results, [remote, results.store], true, on_progress)?.0)
}

/// It also returns the key and the output of each result that `to` now holds.
fn transfer(
    results: &Results,
    [from, to]: [&Store; 2],
    with_logs: bool,
    on_progress: &dyn Fn(Progress),
) -> Result<(Transfer, Vec<(Digest, Digest)>)> {
    let (mut transfer, mut held) = (Transfer::default(), Vec::new());
    each_result(results, &[from, to], |id, result| {
        let done = results.wanted.partition_point(|&other| other < id);
        on_progress(Progress { done, total: results.wanted.len(), seconds_left: None, activities: Vec::new() });
        let Some((key, output)) = result else {
            transfer.missing += 1;
            return Ok(());
        };
        let has_log = |store: &Store, it: &Outcome| store.task(it.record).is_ok_and(|task| !task.log.is_empty());
        let is_lacking = |ours: &Arc<Outcome>| {
            to.outcome_giving(key, output).is_none_or(|theirs| {
                let is_same_run = ours.finished == theirs.finished && ours.record != theirs.record;
                with_logs && is_same_run && has_log(from, ours) && !has_log(to, &theirs)
            })
        };
        match from.outcome_giving(key, output).filter(is_lacking).map(|outcome| copy(&outcome, [from, to], with_logs)) {
            None => transfer.present += 1,
            Some(Ok(bytes)) => {
                (transfer.copied, transfer.bytes) = (transfer.copied + 1, transfer.bytes + bytes);
                let arrived = to.outcome(key).filter(|_| std::ptr::eq(to, results.store));
                arrived.and_then(|outcome| to.seen(&outcome)).inspect(|seen| to.foreign.note(seen));
            }
            Some(Err(error)) if error.kind() == ErrorKind::Damage => transfer.damaged.push(results.plan.name(id)),
            Some(Err(error)) => return Err(error),
        }
        held.extend(to.outcome_giving(key, output).map(|_| (key, output)));
        Ok(())
    })?;
    to.sync().map(|()| (transfer, held))
}

fn copy(outcome: &Outcome, [from, to]: [&Store; 2], with_logs: bool) -> Result<u64> {
    let mut records = from.records(outcome, with_logs)?;
    records.retain(|record| !to.holds(record.blob.digest));
    let bytes = records.iter().map(|record| record.length()).sum();
    to.append(records).map(|()| bytes)
}
