//! Compares what a run has computed with what any result set lists under the same keys.

use std::collections::{BTreeMap, HashSet};

use calibo_base::Result;
use serde::Serialize;

use crate::{
    ledger::{Ledger, Origin, TaskOutput},
    leniency::Leniency,
    manifest::{self, Listed, Lookup, Manifest},
    operation::Input,
    plan::TaskId,
    platform::is_other_platform,
    recheck::{Describe, Recomputed},
    recipe::Recipe,
    work::view,
};

/// Finding the first value that differs may mean reading large files, so it is done for this many tasks.
const MOST_DESCRIBED: usize = 10;

/// How the run's tasks compare with those of one result set. Tasks that share a key count once.
#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    pub result_set: String,
    /// How many tasks of each operation have the same bytes.
    pub equal: BTreeMap<String, usize>,
    /// How many have other bytes, within what their stage declares.
    pub tolerated: usize,
    pub differences: Vec<Difference>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    #[serde(skip)]
    pub id: TaskId,
    pub task: String,
    /// The first value that differs.
    pub how: Option<String>,
    /// Where the listed result was computed, if that is another platform.
    pub other_platform: Option<String>,
    pub is_carried: bool,
}

/// Compares with the run's own result set, as it was, the tasks that ran. With every other set it compares all that the
/// cache gave too, so that a difference shows for as long as it lasts. A set that has none of the keys is left out.
pub fn compare(ledger: &Ledger, outputs: &[Option<TaskOutput>], describe: Describe) -> Result<Vec<Comparison>> {
    let spec = ledger.plan.spec;
    let is_computed = |id: &TaskId| outputs[*id].as_ref().is_some_and(|known| known.origin == Origin::Stored);
    let computed: Vec<TaskId> = ledger.wanted.iter().copied().filter(is_computed).collect();
    let mut comparisons = Vec::new();
    for name in manifest::result_sets(&spec.root) {
        let is_own = name == spec.result_set;
        let mut tasks = computed.clone();
        tasks.retain(|&id| !is_own || outputs[id].as_ref().is_some_and(|known| ledger.has_run(known.key)));
        // Another set's damaged manifest is for its audit to report, and must not stop this run.
        let read = || if is_own { Some(ledger.manifest.clone()) } else { Manifest::read(&spec.root, &name).ok() };
        let Some(manifest) = (!tasks.is_empty()).then(read).flatten() else { continue };
        let comparison = with_manifest(ledger, outputs, &tasks, manifest, describe)?;
        if !comparison.equal.is_empty() || comparison.tolerated + comparison.differences.len() > 0 {
            comparisons.push(Comparison { result_set: name, ..comparison });
        }
    }
    Ok(comparisons)
}

fn with_manifest(
    ledger: &Ledger,
    outputs: &[Option<TaskOutput>],
    tasks: &[TaskId],
    manifest: Manifest,
    describe: Describe,
) -> Result<Comparison> {
    let plan = ledger.plan;
    let lookup = Lookup::new([&manifest]);
    let (mut comparison, mut seen) = (Comparison::default(), HashSet::new());
    let mut differing: Vec<(TaskId, Recipe, Listed)> = Vec::new();
    for &id in tasks {
        let (Some(recipe), Some(fresh)) = (ledger.recipe(id, outputs), &outputs[id]) else { continue };
        let key = recipe.key();
        let carried = || Some(lookup.carried(&recipe, &plan.tasks[id].code)?.listed);
        let Some(listed) = lookup.result(plan, id, key).cloned().or_else(carried).filter(|_| seen.insert(key)) else {
            continue;
        };
        match listed.entry().output == fresh.digest {
            true => *comparison.equal.entry(plan.stage_of(id).operation.clone()).or_default() += 1,
            false => differing.push((id, recipe, listed)),
        }
    }
    if differing.is_empty() {
        return Ok(comparison);
    }
    let theirs = Ledger::of_manifest(plan, ledger.store, manifest).trusting(None)?;
    for (id, recipe, listed) in differing {
        let (Some(fresh), Some(recorded)) = (&outputs[id], theirs.find_committed(id, &recipe)) else { continue };
        let read = |digest| theirs.read(digest).ok();
        let lenient =
            |leniency: &Leniency| leniency.check(&fresh.contents, theirs.all_files(&recorded).as_deref(), &read);
        let how = match plan.tasks[id].leniency.as_deref().map(lenient) {
            Some(Ok(())) => {
                comparison.tolerated += 1;
                continue;
            }
            Some(Err(how)) => Some(how),
            None => (comparison.differences.len() < MOST_DESCRIBED)
                .then(|| first_difference(&theirs, id, [fresh, &recorded], describe)),
        };
        let other_platform = Some(listed.provenance().platform.clone()).filter(|it| is_other_platform(it));
        let is_carried = recorded.carried.is_some();
        comparison.differences.push(Difference { id, task: plan.name(id), how, other_platform, is_carried });
    }
    Ok(comparison)
}

fn first_difference(theirs: &Ledger, id: TaskId, [fresh, recorded]: [&TaskOutput; 2], describe: Describe) -> String {
    let plan = theirs.plan;
    let follows = |other: &TaskId| plan.tasks[*other].upstream().any(|input| input == id);
    let as_listed = |other: TaskId| {
        let known = theirs.outdated(theirs.committed.named(plan, other)?.entry());
        known.is_whole.then(|| view(theirs, other, &known.contents))
    };
    let dependents: Vec<_> = (0..plan.tasks.len()).filter(follows).filter_map(as_listed).collect();
    describe(&Recomputed {
        output: &view(theirs, id, &fresh.contents),
        recorded: &view(theirs, id, &recorded.contents),
        dependents: dependents.iter().map(|view| view as &dyn Input).collect(),
        is_identical: false,
    })
}
