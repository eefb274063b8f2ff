//! A task's new output beside its recorded one, for the operations' own code to compare.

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
    look(&Recomputed {
        output: &view(results, id, &fresh.contents),
        recorded: &view(results, id, &recorded.contents),
        dependents: dependents.iter().map(|view| view as &dyn Input).collect(),
        is_identical: fresh.digest == recorded.digest,
    })
}
