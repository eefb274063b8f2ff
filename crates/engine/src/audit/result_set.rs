//! The checks on the tasks of one result set, in order.

use calibo_base::Result;

use super::{Findings, Sampling, derive::derive, recompute::recompute, stale::check_standing};
use crate::{
    ledger::Ledger,
    plan::{Plan, TaskId},
    platform::is_other_platform,
    recheck::Recheck,
    scheduler::Control,
    scratch::Scratch,
    standing::{self, Review},
    store::{Access, Store},
};

/// Runs the checks. Tasks are run in an empty cache, so nothing that `cache` holds is taken on trust.
pub fn check_tasks(
    plan: &Plan,
    cache: &Store,
    allow_stale: bool,
    sampling: &Sampling,
    control: &Control,
    findings: &mut Findings,
) -> Result<()> {
    let scratch = Scratch::new()?;
    let empty = Store::open(scratch.folder(), Access::Write, &|_| ())?;
    let ledger = standing::ledger(plan, &empty)?;
    let review = Review::new(&ledger);
    check_standing(&ledger, &review, allow_stale, findings);
    check_cache(&ledger, &review, cache, findings);
    let mut recheck = Recheck::new(&ledger, &review.outputs);
    derive(&ledger, &review, &mut recheck, control, findings)?;
    recompute(&ledger, &review, &mut recheck, sampling, control, findings);
    Ok(())
}

/// The platform that computed the task, if it is not this one.
pub(super) fn other_platform<'a>(ledger: &'a Ledger, review: &'a Review, id: TaskId) -> Option<&'a str> {
    let listed = ledger.committed.with_key(review.outputs[id].as_ref()?.computed_key()).next()?;
    Some(&*listed.provenance().platform).filter(|other| is_other_platform(other))
}

/// Checks that the cache agrees with the manifest. A carried task is looked up under both its old and its new key.
fn check_cache(ledger: &Ledger, review: &Review, cache: &Store, findings: &mut Findings) {
    for &id in ledger.wanted.iter().filter(|&&id| review.holds(id)) {
        let Some(known) = &review.outputs[id] else { continue };
        let todays_key = known.carried.as_ref().and_then(|_| Some(ledger.recipe(id, &review.outputs)?.key()));
        let stored = [known.computed_key()].into_iter().chain(todays_key).filter_map(|key| cache.outcome(key));
        if stored.into_iter().any(|outcome| outcome.contents.digest() != known.digest) {
            let message = "the cache and the manifest hold different outputs under its key";
            match other_platform(ledger, review, id) {
                Some(_) => findings.note(ledger.plan.name(id), format!("{message}, from different platforms")),
                None => findings.problem(ledger.plan.name(id), message),
            }
        }
    }
}
