//! A task's new output beside its recorded one, for the operations' own code to compare.

use std::collections::BTreeSet;

use crate::{
    operation::Input,
    plan::TaskId,
    results::{Results, TaskOutput},
    run::job::view,
};

/// The new output of a task that has run again, with what was recorded of its first run.
pub struct Recomputed<'a> {
    pub output: &'a dyn Input,
    /// Those of its recorded files that are available.
    pub recorded: &'a dyn Input,
    /// The recorded outputs that were made from it.
    pub dependents: Vec<&'a dyn Input>,
    pub is_identical: bool,
    /// The files that differ or that only one of the two has, if the digests of the recorded ones are known.
    pub differing: Vec<String>,
}

/// Says how a task's new output differs from its recorded one.
pub type Describe = fn(&Recomputed) -> String;

/// Calls `look` on the task `id`. `recorded_of` gives the recorded output of any other task.
pub fn inspect<T>(
    results: &Results,
    id: TaskId,
    [fresh, recorded]: [&TaskOutput; 2],
    recorded_of: impl Fn(TaskId) -> Option<TaskOutput>,
    look: impl FnOnce(&Recomputed) -> T,
) -> T {
    let tasks = &results.plan.tasks;
    let whole = |other: TaskId| {
        recorded_of(other).filter(|known| known.is_whole).map(|known| view(results, other, &known.contents))
    };
    let dependents = (id..tasks.len()).filter(|&other| tasks[other].upstream().any(|input| input == id));
    let dependents = Vec::from_iter(dependents.filter_map(whole));
    let all = results.committed.all_files(recorded);
    let differs = |name: &&str| all.as_ref().is_some_and(|all| all.file(name) != fresh.contents.file(name));
    let names = fresh.contents.names().chain(all.iter().flat_map(|all| all.names())).filter(differs);
    look(&Recomputed {
        differing: BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect(),
        output: &view(results, id, &fresh.contents),
        recorded: &view(results, id, &recorded.contents),
        dependents: dependents.iter().map(|view| view as &dyn Input).collect(),
        is_identical: fresh.digest == recorded.digest,
    })
}

/// A clause that names what the programs found otherwise the second time, or nothing.
pub fn meanwhile([fresh, recorded]: [&TaskOutput; 2]) -> String {
    let both = recorded.seen.iter().zip(&fresh.seen);
    let changes = Vec::from_iter(both.flat_map(|(was, is)| was.reads.changes_in(&is.reads)).map(|it| it.to_string()));
    if changes.is_empty() { String::new() } else { format!("; meanwhile {}", changes.join(", and ")) }
}
