//! Runs a sample of each operation's tasks again, and compares their outputs with the recorded ones.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::{Duration, Instant},
};

use calibo_base::Result;
use rand::seq::SliceRandom;

use super::{Findings, derive::check_files_are_its_own, findings::Skipped};
use crate::{
    commands::{
        recheck::Recheck,
        recomputed::{self, Describe, Recomputed},
    },
    key::digest::Digest,
    plan::TaskId,
    run::control::Control,
    spec::leniency::{DECLARE, Leniency},
    survey::{State, Survey},
};

/// A task is not sampled if the number of tasks that must run before it exceeds both this and the sample's size.
const MAX_ANCESTORS: usize = 16;

pub struct Sampling {
    pub count: usize,
    pub seed: u64,
    /// No task starts after this long.
    pub budget: Duration,
    /// Checks a task's new output against the committed files that were made from the old one.
    pub inspect: fn(&Recomputed) -> Result<()>,
}

/// Draws the sample, runs it and reports the differences. The findings call an operation a "kind".
pub fn recompute(
    survey: &Survey,
    recheck: &mut Recheck,
    sampling: &Sampling,
    describe: Describe,
    control: &Control,
    findings: &mut Findings,
) -> Result<()> {
    let results = survey.results;
    if sampling.count == 0 {
        return Ok(());
    }
    let plan = results.plan;
    let derived: HashSet<TaskId> = recheck.fresh.keys().copied().collect();
    let sample = draw(survey, recheck, sampling);
    let control = Control { deadline: Instant::now().checked_add(sampling.budget), ..*control };
    recheck.run(&sample, &control)?;

    findings.checked.recomputed += sample.iter().filter(|id| recheck.fresh.contains_key(id)).count();
    for (&id, result) in recheck.fresh.iter().filter(|(id, _)| !derived.contains(id)) {
        let Some(fresh) = findings.attempt(plan.name(id), result.clone()) else { continue };
        *findings.kinds.entry(plan.stage_of(id).operation.clone()).or_default() += 1;
        let inspect = || recheck.inspect(id, sampling.inspect).unwrap_or(Ok(()));
        if recheck.is_identical(id) {
            check_files_are_its_own(results, id, &fresh.contents, findings);
            findings.attempt(plan.name(id), inspect());
            continue;
        }
        let differs =
            || format!("running it again gives other bytes than were recorded: {}", recheck.difference(id, describe));
        let is_explained =
            survey.recorded[id].as_ref().is_some_and(|it| !recomputed::meanwhile([&fresh, it]).is_empty());
        match (recheck.within_leniency(id), recheck.other_platform(id)) {
            (Some(Ok(())), _) => findings.lenient.differed += 1,
            (Some(Err(_)), _) => findings.problem(plan.name(id), differs()),
            (None, Some(platform)) => {
                let is_rounding = recheck.within(id, &Leniency::ROUNDING) == Some(Ok(()));
                let elsewhere = format!("it was recorded on {platform}, and gives other bytes here");
                match if is_rounding { Ok(()) } else { inspect() } {
                    Ok(()) => {
                        findings.note(plan.name(id), format!("{elsewhere}, within the tolerance for another platform"))
                    }
                    Err(error) => findings.problem(plan.name(id), format!("{elsewhere}: {error}")),
                }
            }
            (None, None) if plan.tasks[id].shared.is_program && !is_explained => {
                findings.problem(plan.name(id), format!("{}; {DECLARE}", differs()))
            }
            (None, None) => findings.problem(plan.name(id), differs()),
        }
    }
    let unchecked = sample.iter().filter(|id| !recheck.fresh.contains_key(id));
    let stages = |&id: &TaskId| Some([id, recheck.obstacle(id)?].map(|id| &plan.stage_of(id).name));
    for [stage, input] in unchecked.filter_map(stages).collect::<BTreeSet<_>>() {
        let cause =
            format!("it could not be checked, since `{input}` gave other bytes and the recorded ones are not here");
        findings.note(stage, format!("{cause}; publish every output of `{input}`, or `pull` it"));
    }
    name_skipped(survey, recheck, &sample, sampling, findings);
    Ok(())
}

fn is_affordable(recheck: &Recheck, sampling: &Sampling, id: TaskId) -> bool {
    recheck.cost(id) <= MAX_ANCESTORS.max(sampling.count)
}

/// Draws one task of each operation, the commonest operation first, and then fills the sample at random. Derivations
/// have run already, so they are drawn only if the sample would otherwise be short.
fn draw(survey: &Survey, recheck: &Recheck, sampling: &Sampling) -> Vec<TaskId> {
    let results = survey.results;
    let mut keys = HashSet::new();
    let is_new = |&id: &TaskId| survey.recorded[id].as_ref().is_some_and(|known| keys.insert(known.key));
    let mut candidates: Vec<TaskId> =
        results.wanted.iter().copied().filter(|&id| survey.holds(id)).filter(is_new).collect();
    candidates.shuffle(&mut Digest::of(&sampling.seed).rng());
    candidates.retain(|&id| is_affordable(recheck, sampling, id));
    let (derived, rest): (Vec<TaskId>, Vec<TaskId>) = candidates.iter().partition(|id| recheck.fresh.contains_key(id));

    let mut kinds = BTreeMap::<&str, Vec<TaskId>>::new();
    rest.iter().for_each(|&id| kinds.entry(&results.plan.stage_of(id).operation).or_default().push(id));
    let mut kinds = Vec::from_iter(kinds.into_values());
    kinds.sort_by_key(|tasks| std::cmp::Reverse(tasks.len()));
    // Where an operation gathers many inputs, take the task that needs the fewest others to run first.
    let first = |tasks: &Vec<TaskId>| tasks.iter().copied().min_by_key(|&id| recheck.cost(id).max(2));
    let mut seen = HashSet::new();
    let ordered = kinds.iter().filter_map(first).chain(rest).chain(derived);
    ordered.filter(|&id| seen.insert(id)).take(sampling.count).collect()
}

fn name_skipped(survey: &Survey, recheck: &Recheck, sample: &[TaskId], sampling: &Sampling, findings: &mut Findings) {
    let plan = survey.results.plan;
    let mut kinds = BTreeMap::<&str, Vec<TaskId>>::new();
    for id in plan.ancestry(&survey.results.wanted, |_| false) {
        kinds.entry(&plan.stage_of(id).operation).or_default().push(id);
    }
    for (kind, tasks) in kinds.into_iter().filter(|(_, tasks)| tasks.iter().all(|id| !recheck.fresh.contains_key(id))) {
        let holding = || tasks.iter().copied().filter(|&id| survey.holds(id));
        let reason = if tasks.iter().all(|&id| survey.state(id) <= State::Pinned) {
            "their tasks lie behind pins, which only `repro STAGE --repin` computes"
        } else if holding().next().is_none() {
            "their tasks are stale"
        } else if tasks.iter().any(|id| sample.contains(id)) {
            "the time ran out, or a task before them differed; --for allows more time"
        } else if holding().any(|id| is_affordable(recheck, sampling, id)) {
            "the sample is too small"
        } else {
            "each of their tasks needs more others to run first than the sample has"
        };
        findings.skipped.push(Skipped { result_set: plan.spec.result_set.clone(), kind: kind.to_owned(), reason });
    }
}
