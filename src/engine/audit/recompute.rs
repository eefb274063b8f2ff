//! A sample of tasks, run again from nothing.

use rand::seq::IndexedRandom;

use super::{Findings, derive::is_foreign, findings::scratch_store};
use crate::{
    engine::{
        forecast::Forecast,
        ledger::Ledger,
        operation::Input,
        plan::{Plan, Source, TaskId},
        scheduler::{Control, execute},
        store::Store,
        work::view,
    },
    error::Result,
    numeric::Seed,
};

pub struct Sampling<'a> {
    pub count: usize,
    pub seed: u64,
    /// The operation to sample. In a study without it, any will do.
    pub operation: &'a str,
    /// Checks a task's new output against the published files that were made from the old one.
    pub inspect: &'a dyn Fn(&Recomputed) -> Result<()>,
}

pub struct Recomputed<'a> {
    pub output: &'a dyn Input,
    pub dependents: Vec<&'a dyn Input>,
    /// False only across platforms: on the same one, other bytes are a problem already.
    pub is_identical: bool,
}

pub fn recompute(
    plan: &Plan,
    cache: &Store,
    sampling: &Sampling,
    control: &Control,
    findings: &mut Findings,
) -> Result<()> {
    let recorded = Ledger::new(plan, cache, &plan.goals, &[])?.trusting_manifests()?;
    let known = Forecast::new(&recorded, &|_| false).outputs;
    let expected = |id: TaskId| {
        recorded.manifest.entry(plan, id).map(|entry| entry.output).or(known[id].as_ref().map(|known| known.digest))
    };
    let mut candidates: Vec<TaskId> = recorded
        .wanted
        .iter()
        .copied()
        .filter(|&id| !recorded.pins.contains_key(&id) && expected(id).is_some())
        .collect();
    if candidates.iter().any(|&id| plan.stage_of(id).operation == sampling.operation) {
        candidates.retain(|&id| plan.stage_of(id).operation == sampling.operation);
    }
    let sample: Vec<TaskId> =
        candidates.sample(&mut Seed::of([sampling.seed]).rng(), sampling.count).copied().collect();

    let (_folder, scratch) = scratch_store()?;
    let ledger = Ledger::new(plan, &scratch, &sample, &[])?;
    let execution = execute(&ledger, &|_| false, control)?;
    for (id, error) in execution.failures {
        findings.attempt::<()>(plan.name(id), Err(error));
    }
    for (id, fresh) in ledger.wanted.iter().filter_map(|&id| Some((id, execution.outputs[id].as_ref()?))) {
        let is_identical = expected(id).is_none_or(|digest| digest == fresh.digest) || ledger.pins.contains_key(&id);
        findings.checked.recomputed += usize::from(sample.contains(&id));
        if !is_identical && !is_foreign(&recorded, id) {
            findings.problem(plan.name(id), "running it again gives other bytes than were recorded");
            continue;
        } else if !is_identical {
            let platform = &recorded.manifest.stages[&plan.stage_of(id).name].platform;
            findings.note(
                plan.name(id),
                format!(
                    "it was recorded on {platform}, and gives other bytes here; a run is held to its first record only"
                ),
            );
        }
        if sample.contains(&id) && plan.stage_of(id).operation == sampling.operation {
            let follows = |other: &&TaskId| plan.tasks[**other].upstream().any(|input| input == id);
            let published = |&other: &TaskId| {
                let key = recorded.manifest.entry(plan, other)?.key;
                Some((
                    Source::Task(other),
                    recorded.stored(key).or_else(|| recorded.committed(key)).filter(|known| known.is_whole)?,
                ))
            };
            let (own, dependents): (_, Vec<_>) =
                (Source::Task(id), recorded.wanted.iter().filter(follows).filter_map(published).collect());
            let views: Vec<_> =
                dependents.iter().map(|(source, known)| view(&recorded, source, &known.contents)).collect();
            let (output, dependents) =
                (view(&ledger, &own, &fresh.contents), views.iter().map(|view| view as &dyn Input).collect());
            findings
                .attempt(plan.name(id), (sampling.inspect)(&Recomputed { output: &output, dependents, is_identical }));
        }
    }
    Ok(())
}
