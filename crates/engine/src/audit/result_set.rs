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
    if let Some(trouble) = ledger.manifest.git_trouble(plan.spec) {
        findings.problem(format!("results/{}/manifest", plan.spec.result_set), trouble);
    }
    check_standing(&ledger, &review, allow_stale, findings);
    check_cache(&ledger, &review, cache, findings);
    let mut recheck = Recheck::new(&ledger, &review.outputs, cache);
    derive(&ledger, &review, &mut recheck, control, findings)?;
    recompute(&ledger, &review, &mut recheck, sampling, control, findings);
    Ok(())
}

/// The platform that computed the task, if it is not this one.
pub(super) fn other_platform<'a>(ledger: &'a Ledger, review: &'a Review, id: TaskId) -> Option<&'a str> {
    let listed = ledger.committed.with_key(review.outputs[id].as_ref()?.computed_key()).next()?;
    Some(&*listed.provenance().platform).filter(|other| is_other_platform(other))
}

/// Looks for other outputs in the cache. Under a carried task's new key, one refutes the carry. Under any other it is
/// only outranked, as when a co-author has computed the task anew.
fn check_cache(ledger: &Ledger, review: &Review, cache: &Store, findings: &mut Findings) {
    for &id in ledger.wanted.iter().filter(|&&id| review.holds(id) && ledger.plan.tasks[id].leniency.is_none()) {
        let (Some(known), Some(recipe)) = (&review.outputs[id], ledger.recipe(id, &review.outputs)) else { continue };
        if cache.outcome(recipe.key()).is_none_or(|outcome| outcome.contents.digest() == known.digest) {
            continue;
        } else if known.carried.is_some() && other_platform(ledger, review, id).is_none() {
            let message =
                "it was carried, but the cache holds another output from today's code; compute it with `repro --force`";
            findings.problem(ledger.plan.name(id), message);
        } else {
            findings
                .note(ledger.plan.name(id), "the cache holds another output under its key; the committed one counts");
        }
    }
}
