//! Copying results to and from a cache that several people share. What is copied is what an archive would hold.

use std::{collections::HashSet, path::Path, sync::Arc};

use calibo_base::{Error, Result};
use serde::Serialize;

use crate::{
    blob::LOST,
    digest::Digest,
    ledger::Ledger,
    plan::TaskId,
    recipe::Recipe,
    scheduler::Progress,
    store::{Access, Outcome, Store, Usage},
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

/// Copies to the cache in the folder `remote` each wanted result that it lacks.
pub fn push(ledger: &Ledger, remote: &Path, with_logs: bool, watch: &Watch) -> Result<Transfer> {
    let (transfer, results) =
        transfer(ledger, [ledger.store, &Store::open(remote, Access::Append, watch.note)?], with_logs, watch)?;
    Usage::of_pushes(remote, &ledger.plan.spec.root).add(results.iter().map(|(key, _)| *key))?;
    // A push takes no lock, so someone's `gc` may have removed what it counted on.
    let now = Store::open(remote, Access::Peek, &|_| ())?;
    match results.iter().filter(|&&(key, output)| now.outcome_giving(key, output).is_none()).count() {
        0 => Ok(transfer),
        lost => {
            Err(Error::failure(format!("{lost} of the results were removed from {} during the push", remote.display()))
                .hint("push again"))
        }
    }
}

/// Copies from the cache in the folder `remote` each wanted result that the ledger's cache lacks.
pub fn pull(ledger: &Ledger, remote: &Path, watch: &Watch) -> Result<Transfer> {
    Ok(transfer(ledger, [&Store::open(remote, Access::Peek, watch.note)?, ledger.store], true, watch)?.0)
}

/// Where a transfer reports to.
pub struct Watch<'a> {
    pub note: &'a dyn Fn(&str),
    pub on_progress: &'a dyn Fn(Progress),
}

/// Goes through the tasks in order, since a task's key is known only once its inputs are. It also returns the key and
/// the output of each result that `to` now holds.
fn transfer(
    ledger: &Ledger,
    [from, to]: [&Store; 2],
    with_logs: bool,
    watch: &Watch,
) -> Result<(Transfer, Vec<(Digest, Digest)>)> {
    let mut outputs = vec![None; ledger.plan.tasks.len()];
    let (mut transfer, mut results) = (Transfer::default(), Vec::new());
    let mut seen = HashSet::new();
    for (done, &id) in ledger.wanted.iter().enumerate() {
        (watch.on_progress)(Progress { done, total: ledger.wanted.len(), seconds_left: None, activities: Vec::new() });
        if let Some((known, _)) = ledger.pins.get(&id) {
            outputs[id] = Some(known.clone());
            continue;
        }
        let Some(recipe) = ledger.recipe(id, &outputs) else {
            transfer.missing += 1;
            continue;
        };
        if seen.insert(recipe.key()) {
            match wanted_result(ledger, id, &recipe, [from, to]) {
                None => transfer.missing += 1,
                Some((key, output)) => {
                    let is_lacking = |ours: &Arc<Outcome>| {
                        let has_log =
                            |store: &Store, it: &Outcome| store.task(it.record).is_ok_and(|task| !task.log.is_empty());
                        to.outcome_giving(key, output).is_none_or(|theirs| {
                            let is_same_run = ours.finished == theirs.finished && ours.record != theirs.record;
                            with_logs && is_same_run && has_log(from, ours) && !has_log(to, &theirs)
                        })
                    };
                    let lacking = from.outcome_giving(key, output).filter(is_lacking);
                    match lacking.map(|outcome| copy(&outcome, [from, to], with_logs)) {
                        None => transfer.present += 1,
                        Some(Ok(bytes)) => {
                            (transfer.copied, transfer.bytes) = (transfer.copied + 1, transfer.bytes + bytes)
                        }
                        Some(Err(error)) if is_damage(&error) => transfer.damaged.push(ledger.plan.name(id)),
                        Some(Err(error)) => return Err(error),
                    }
                    results.extend(to.outcome_giving(key, output).map(|_| (key, output)));
                }
            }
        }
        outputs[id] = ledger.find(id, &recipe);
    }
    to.sync().map(|()| (transfer, results))
}

/// The key and the output of the result that counts, if either cache has it. That is the committed one, or else the
/// latest. A carried result is stored under the key that it was computed with.
fn wanted_result(ledger: &Ledger, id: TaskId, recipe: &Recipe, stores: [&Store; 2]) -> Option<(Digest, Digest)> {
    let Some(committed) = ledger.find_committed(id, recipe) else {
        let latest = stores.iter().filter_map(|store| store.outcome(recipe.key())).max_by_key(|it| it.finished)?;
        return Some((recipe.key(), latest.contents.digest()));
    };
    let is_anywhere = |&key: &Digest| stores.iter().any(|store| store.outcome_giving(key, committed.digest).is_some());
    [recipe.key(), committed.key].into_iter().find(is_anywhere).map(|key| (key, committed.digest))
}

fn copy(outcome: &Outcome, [from, to]: [&Store; 2], with_logs: bool) -> Result<u64> {
    let mut records = from.records(outcome, with_logs)?;
    records.retain(|record| !to.holds(record.blob.digest));
    let bytes = records.iter().map(|record| record.length()).sum();
    to.append(records).map(|()| bytes)
}

fn is_damage(error: &Error) -> bool {
    error.to_string().starts_with(LOST)
}
