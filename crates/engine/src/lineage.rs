//! Finding a result by any of its names, and what it came from.

use std::collections::{BTreeMap, BTreeSet};

use calibo_base::{Error, Result};
use serde::Serialize;

use crate::{
    code::Listing,
    digest::Digest,
    ledger::{Ledger, TaskOutput},
    outline,
    plan::{Plan, TaskId},
};

/// The tasks of one stage among the ancestors.
#[derive(Debug, Serialize)]
pub struct Step {
    pub stage: String,
    pub operation: String,
    pub tasks: usize,
    /// The task's name and output, if there is only one.
    pub task: Option<String>,
    pub output: Option<Digest>,
    /// How many of the tasks were computed by earlier code.
    pub carried: usize,
    pub pins: Vec<String>,
    pub parameters: BTreeMap<String, String>,
    pub inputs: BTreeSet<String>,
    /// The digest of each input file, or `None` for a file that only a pinned task needs, since it is not read.
    pub files: BTreeMap<String, Option<Digest>>,
    pub code: Listing,
}

/// Lists the stages from `tasks` back to the data, including the stages that pins stand in for.
pub fn steps(ledger: &Ledger, outputs: &[Option<TaskOutput>], tasks: &[TaskId]) -> Vec<Step> {
    let plan = ledger.plan;
    let step = |ids: &[TaskId]| {
        let stage = plan.stage_of(ids[0]);
        let only = (ids.len() == 1).then_some(ids[0]);
        let each = || ids.iter().map(|&id| &plan.tasks[id]);
        let unprefixed = |(name, values): (String, String)| (name[stage.operation.len() + 1..].to_owned(), values);
        Step {
            stage: stage.name.clone(),
            operation: stage.operation.clone(),
            tasks: ids.len(),
            task: only.map(|id| plan.name(id)),
            output: only.and_then(|id| Some(outputs[id].as_ref()?.digest)),
            carried: ids
                .iter()
                .filter(|&&id| outputs[id].as_ref().is_some_and(|known| known.carried.is_some()))
                .count(),
            pins: each().filter_map(|task| task.pin.clone()).collect(),
            parameters: outline::parameters(plan, ids.iter().copied()).into_iter().map(unprefixed).collect(),
            inputs: each().flat_map(|task| task.upstream()).map(|input| plan.stage_of(input).name.clone()).collect(),
            files: each()
                .flat_map(|task| task.files())
                .map(|(path, _)| (path.clone(), ledger.files.get(path).map(|file| file.0[0].1)))
                .collect(),
            code: outline::code(plan, ids.iter().copied()),
        }
    };
    plan.ancestry(tasks, |_| false)
        .chunk_by(|&a, &b| plan.tasks[a].stage == plan.tasks[b].stage)
        .rev()
        .map(step)
        .collect()
}

/// The goals that match `conditions`, written as `axis=value,…`. Any axis may be left out.
pub fn matching(plan: &Plan, conditions: &str) -> Result<Vec<TaskId>> {
    let is_exact = |id: &TaskId| plan.tasks[*id].coordinates.to_string() == conditions;
    if let Some(id) = plan.goals.iter().copied().find(is_exact).filter(|_| !conditions.is_empty()) {
        return Ok(vec![id]);
    }
    let mut ids = plan.goals.clone();
    for condition in conditions.split(',').map(str::trim).filter(|condition| !condition.is_empty()) {
        let pairs = |id: TaskId| plan.tasks[id].coordinates.0.iter().map(|(axis, value)| format!("{axis}={value}"));
        let known: BTreeSet<String> = ids.iter().flat_map(|&id| pairs(id)).collect();
        ids.retain(|&id| pairs(id).any(|pair| pair == condition));
        if ids.is_empty() {
            return Err(Error::unknown("coordinate", condition, known));
        }
    }
    Ok(ids)
}

/// Whether the key, the output or one of the files has a digest that starts with `prefix`.
pub fn has_digest(known: &TaskOutput, prefix: &str) -> bool {
    [known.key, known.computed_key(), known.digest]
        .into_iter()
        .chain(known.contents.0.iter().map(|(_, file)| *file))
        .any(|digest| digest.to_string().starts_with(prefix))
}
