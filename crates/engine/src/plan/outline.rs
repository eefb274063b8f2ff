//! Summaries of the parameters, code and stages of many tasks, short enough to commit and to read.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use serde::Serialize;
use serde_json::json;

use super::{Connection, Plan, Source, TaskId};
use crate::{
    inputs::{declared::Files, found},
    key::{change::flatten, code::Listing, digest::Digest},
};

const MAX_LISTED: usize = 10;
const MAX_LINKED: usize = 6;

/// The values that each parameter takes among `tasks`, under `operation.parameter`.
pub fn parameters(plan: &Plan, tasks: impl IntoIterator<Item = TaskId>) -> BTreeMap<String, String> {
    let distinct: HashSet<(&str, Arc<str>)> =
        tasks.into_iter().map(|id| (&*plan.stage_of(id).operation, plan.tasks[id].params())).collect();
    let mut values = BTreeMap::<String, BTreeSet<String>>::new();
    for (operation, params) in distinct {
        for (name, value) in flatten(&params) {
            values.entry(format!("{operation}.{name}")).or_default().insert(value);
        }
    }
    let spell = |values: BTreeSet<String>| match values.len() {
        ..=MAX_LISTED => Vec::from_iter(values).join(" or "),
        count => format!("one of {count} values ({})", Digest::of(&values).short()),
    };
    let mut record = values.into_iter().map(|(name, values)| (name, spell(values))).collect();
    found::unfold(&mut record, |found| Some(Files::behind(found)?.listing.clone()));
    record
}

/// All the code that `tasks` can reach.
pub fn code(plan: &Plan, tasks: impl IntoIterator<Item = TaskId>) -> Listing {
    let mut seen = HashSet::new();
    let distinct = tasks.into_iter().map(|id| &plan.tasks[id].shared.code).filter(|code| seen.insert(code.digest));
    distinct.flat_map(|code| code.listing.clone()).collect()
}

/// Stages with their numbers of tasks, as in `runs (20), table`.
pub fn spell_stages(stages: &BTreeMap<String, usize>) -> String {
    let spell = |(name, &tasks): (&String, &usize)| if tasks == 1 { name.clone() } else { format!("{name} ({tasks})") };
    stages.iter().map(spell).collect::<Vec<_>>().join(", ")
}

/// The tasks of one stage.
#[derive(Serialize)]
pub struct Stage<'a> {
    pub name: &'a str,
    pub operation: &'a str,
    pub tasks: usize,
    pub pinned: bool,
    pub inputs: BTreeSet<&'a str>,
    pub files: BTreeSet<&'a str>,
    /// The paths in the project that the stage writes, including those of its pins.
    pub published: BTreeSet<&'a str>,
}

/// Summarises the stages of `tasks`, which must be sorted.
pub fn stages<'a>(plan: &'a Plan, tasks: &[TaskId]) -> Vec<Stage<'a>> {
    let stage = |ids: &[TaskId]| {
        let stage = plan.stage_of(ids[0]);
        let each = || ids.iter().map(|&id| &plan.tasks[id]);
        Stage {
            name: &stage.name,
            operation: &stage.operation,
            tasks: ids.len(),
            pinned: each().any(|task| task.pin.is_some()),
            inputs: each().flat_map(|task| task.upstream()).map(|input| &*plan.stage_of(input).name).collect(),
            files: each()
                .flat_map(|task| task.files())
                .map(|file| file.glob.as_deref().unwrap_or(&file.path))
                .collect(),
            published: each()
                .flat_map(|task| task.publish.iter().map(|(_, path)| path).chain(&task.pin))
                .map(String::as_str)
                .collect(),
        }
    };
    plan.by_stage(tasks).map(stage).collect()
}

/// The data files of a task, or else those of the nearest earlier tasks that have any, and then its files in `reports/`.
fn links<'a>(plan: &'a Plan, id: TaskId) -> Vec<&'a str> {
    let written = |id: TaskId| plan.tasks[id].publish.iter().map(|(_, path)| path).chain(&plan.tasks[id].pin);
    let read = |id: TaskId| plan.tasks[id].files().map(|file| file.glob.as_ref().map_or(&*file.path, |glob| glob));
    let is_rendering = |path: &&str| path.starts_with("reports/");
    let (mut layer, mut data) = (BTreeSet::from([id]), BTreeSet::new());
    while data.is_empty() && !layer.is_empty() {
        let files = layer.iter().flat_map(|&id| written(id).map(String::as_str).chain(read(id)));
        data = files.filter(|path| !is_rendering(path)).collect();
        layer = layer.iter().flat_map(|&id| plan.tasks[id].upstream()).collect();
    }
    data.into_iter().take(MAX_LINKED).chain(written(id).map(String::as_str).filter(is_rendering)).collect()
}

/// Builds `graph.json`: the stage and the files of each task on each port, and every earlier stage as far back as the pins.
pub fn graph(plan: &Plan, connections: &[Connection]) -> Vec<u8> {
    let tasks = |connection: &Connection| -> Vec<TaskId> {
        connection
            .sources
            .iter()
            .filter_map(|source| if let Source::Task(id) = source { Some(*id) } else { None })
            .collect()
    };
    let origin = |id: TaskId| json!({ "stage": plan.stage_of(id).name, "files": links(plan, id) });
    let ports: BTreeMap<&str, Vec<_>> =
        connections.iter().map(|it| (&*it.port, tasks(it).into_iter().map(origin).collect())).collect();
    let behind =
        plan.ancestry(&connections.iter().flat_map(tasks).collect::<Vec<_>>(), |id| plan.tasks[id].pin.is_some());
    // The stages are sorted by name, since the order of planning depends on the targets.
    let stages: BTreeMap<&str, Stage> = stages(plan, &behind).into_iter().map(|stage| (stage.name, stage)).collect();
    json!({ "ports": ports, "stages": stages }).to_string().into_bytes()
}
