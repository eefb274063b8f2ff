//! Compares what a run has computed with what any result set lists under the same keys.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::recomputed::{self, Describe};
use crate::{
    plan::TaskId,
    results::{
        Committed, Origin, Results, TaskOutput,
        manifest::{self, Manifest},
    },
    spec::leniency::Leniency,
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
    /// Where the listed result was computed, if that is another platform or had other software.
    pub other_platform: Option<String>,
    pub is_carried: bool,
    /// Whether it is a program whose stage declares no leniency.
    #[serde(skip)]
    pub may_be_random: bool,
}

/// Compares with the run's own result set, as it was, the tasks that ran. With every other set it compares all that the
/// cache gave too, so that a difference shows for as long as it lasts. A set that has none of the keys is left out.
pub fn compare(results: &Results, outputs: &[Option<TaskOutput>], describe: Describe) -> Vec<Comparison> {
    let spec = results.plan.spec;
    let is_computed = |id: &TaskId| outputs[*id].as_ref().is_some_and(|known| known.origin == Origin::Stored);
    let computed: Vec<TaskId> = results.wanted.iter().copied().filter(is_computed).collect();
    let mut comparisons = Vec::new();
    for name in manifest::result_sets(&spec.root) {
        let is_own = name == spec.result_set;
        let mut tasks = computed.clone();
        tasks.retain(|&id| !is_own || outputs[id].as_ref().is_some_and(|known| results.has_run(known.key)));
        // Another set's damaged manifest is for its audit to report, and must not stop this run.
        let other = (!is_own && !tasks.is_empty()).then(|| Manifest::read(&spec.root, &name).ok()).flatten();
        let manifest = if is_own && !tasks.is_empty() { Some(&results.manifest) } else { other.as_ref() };
        let Some(Ok(theirs)) = manifest.map(|it| Committed::new(results.plan, &[it], results.blobs.clone())) else {
            continue;
        };
        let comparison = with_committed(results, outputs, &tasks, &theirs, describe);
        if !comparison.equal.is_empty() || comparison.tolerated + comparison.differences.len() > 0 {
            comparisons.push(Comparison { result_set: name, ..comparison });
        }
    }
    comparisons
}

fn with_committed(
    results: &Results,
    outputs: &[Option<TaskOutput>],
    tasks: &[TaskId],
    theirs: &Committed,
    describe: Describe,
) -> Comparison {
    let plan = results.plan;
    let (mut comparison, mut seen) = (Comparison::default(), HashSet::new());
    for &id in tasks {
        let (Some(recipe), Some(fresh)) = (results.given.recipe(id, outputs), &outputs[id]) else { continue };
        let key = recipe.key();
        let Some(recorded) = theirs.find(id, &recipe, key).filter(|_| seen.insert(key)) else { continue };
        if recorded.digest == fresh.digest {
            *comparison.equal.entry(plan.stage_of(id).operation.clone()).or_default() += 1;
            continue;
        }
        let task = &plan.tasks[id];
        let read = |digest| results.blobs.read(digest).ok();
        let lenient =
            |leniency: &Leniency| leniency.check(&fresh.contents, theirs.all_files(&recorded).as_deref(), &read);
        let as_listed = |other: TaskId| Some(theirs.outdated(theirs.named(other)?.entry()));
        let how = match task.leniency.as_deref().map(lenient) {
            Some(Ok(())) => {
                comparison.tolerated += 1;
                continue;
            }
            Some(Err(how)) => Some(how),
            None => (comparison.differences.len() < MOST_DESCRIBED)
                .then(|| recomputed::inspect(results, id, [fresh, &recorded], as_listed, describe)),
        };
        let meanwhile = recomputed::meanwhile([fresh, &recorded]);
        let other_software = (!meanwhile.is_empty()).then_some("other software");
        comparison.differences.push(Difference {
            id,
            task: plan.name(id),
            how: how.map(|how| how + &meanwhile),
            other_platform: theirs.other_platform(&recorded).or(other_software).map(str::to_owned),
            is_carried: recorded.carried.is_some() && other_software.is_none(),
            may_be_random: task.shared.is_program && task.leniency.is_none() && other_software.is_none(),
        });
    }
    comparison
}
