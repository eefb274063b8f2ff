//! Copying results to and from a cache that several people share. What is copied is what an archive would hold.

use std::collections::HashSet;

use calibo_base::{Error, Result};
use serde::Serialize;

use crate::{blob::LOST, digest::Digest, ledger::Ledger, scheduler::Progress, store::Store};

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

/// Copies to `remote` each wanted result that it lacks.
pub fn push(ledger: &Ledger, remote: &Store, on_progress: &dyn Fn(Progress)) -> Result<Transfer> {
    transfer(ledger, [ledger.store, remote], on_progress)
}

/// Copies from `remote` each wanted result that the ledger's cache lacks.
pub fn pull(ledger: &Ledger, remote: &Store, on_progress: &dyn Fn(Progress)) -> Result<Transfer> {
    transfer(ledger, [remote, ledger.store], on_progress)
}

/// Goes through the tasks in order, since a task's key is known only once its inputs are.
fn transfer(ledger: &Ledger, [from, to]: [&Store; 2], on_progress: &dyn Fn(Progress)) -> Result<Transfer> {
    let mut outputs = vec![None; ledger.plan.tasks.len()];
    let mut transfer = Transfer::default();
    let mut seen = HashSet::new();
    for (done, &id) in ledger.wanted.iter().enumerate() {
        on_progress(Progress { done, total: ledger.wanted.len(), seconds_left: None, activities: Vec::new() });
        if let Some((known, _)) = ledger.pins.get(&id) {
            outputs[id] = Some(known.clone());
            continue;
        }
        let Some(recipe) = ledger.recipe(id, &outputs) else {
            transfer.missing += 1;
            continue;
        };
        // A carried result is stored under the key that it was computed with.
        let carried = ledger.find_committed(id, &recipe).map(|known| known.key);
        let is_anywhere = |&key: &Digest| to.outcome(key).or_else(|| from.outcome(key)).is_some();
        match [recipe.key()].into_iter().chain(carried).find(is_anywhere) {
            _ if !seen.insert(recipe.key()) => {}
            None => transfer.missing += 1,
            Some(key) if !is_outdated(key, from, to) => transfer.present += 1,
            Some(key) => match copy(key, from, to) {
                Ok(bytes) => (transfer.copied, transfer.bytes) = (transfer.copied + 1, transfer.bytes + bytes),
                Err(error) if is_damage(&error) => transfer.damaged.push(ledger.plan.name(id)),
                Err(error) => return Err(error),
            },
        }
        outputs[id] = ledger.find(id, &recipe);
    }
    to.sync().map(|()| transfer)
}

/// Whether `to` lacks the result, or holds other bytes from an earlier run. As in one cache, the latest run counts.
fn is_outdated(key: Digest, from: &Store, to: &Store) -> bool {
    let Some(theirs) = to.outcome(key) else { return true };
    from.outcome(key).is_some_and(|ours| ours.contents != theirs.contents && ours.finished > theirs.finished)
}

fn copy(key: Digest, from: &Store, to: &Store) -> Result<u64> {
    let lacking = from.closure(key)?.into_iter().filter(|&digest| !to.holds(digest));
    let records = lacking.map(|digest| Ok(from.locate(digest)?.0)).collect::<Result<Vec<_>>>()?;
    let bytes = records.iter().map(|record| record.length()).sum();
    to.append(records).map(|()| bytes)
}

fn is_damage(error: &Error) -> bool {
    error.to_string().starts_with(LOST)
}
