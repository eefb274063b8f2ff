//! Finding a result by any of its names, and what it came from.

use std::collections::{BTreeMap, BTreeSet};

use calibo_base::{Error, Result};
use serde::Serialize;

use crate::{
    code::Listing,
    data::Data,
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
                .map(|source| (source.path.clone(), ledger.data(source).map(Data::digest)))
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

/// The goals that meet `conditions`. Each is `axis=value`, or several of those with commas between. A task must have
/// one of the given values on each axis that is named.
pub fn matching(plan: &Plan, conditions: &[impl AsRef<str>]) -> Result<Vec<TaskId>> {
    let pairs = |id: TaskId| plan.tasks[id].coordinates.0.iter().map(|(axis, value)| format!("{axis}={value}"));
    let conditions: Vec<&str> = conditions.iter().map(AsRef::as_ref).filter(|text| !text.is_empty()).collect();
    let mut ids = plan.goals.clone();
    if conditions.is_empty() {
        return Ok(ids);
    } else if let Some(&id) = ids.iter().find(|&&id| conditions == [plan.tasks[id].coordinates.to_string()]) {
        return Ok(vec![id]);
    }
    let known: BTreeSet<String> = ids.iter().flat_map(|&id| pairs(id)).collect();
    let mut allowed = BTreeMap::<&str, BTreeSet<&String>>::new();
    for text in conditions.iter().copied() {
        // A value may itself hold a comma.
        let parts = if known.contains(text) { vec![text] } else { text.split(',').collect() };
        for part in parts.into_iter().filter(|part| !part.trim().is_empty()) {
            let malformed = || Error::input(format!("`{part}` names no value")).hint("write AXIS=VALUE, as in seed=3");
            let (axis, value) = part.split_once('=').ok_or_else(malformed)?;
            let pair = known.get(part).or_else(|| known.get(&format!("{}={}", axis.trim(), value.trim())));
            allowed
                .entry(axis.trim())
                .or_default()
                .insert(pair.ok_or_else(|| Error::unknown("coordinate", part, &known))?);
        }
    }
    ids.retain(|&id| allowed.values().all(|values| pairs(id).any(|pair| values.contains(&pair))));
    match ids.is_empty() {
        true => {
            Err(Error::input(format!("no task has {}", conditions.join(" and "))).hint("`show STAGE` lists its tasks"))
        }
        false => Ok(ids),
    }
}

/// Whether the key, the output or one of the files has a digest that starts with `prefix`.
pub fn has_digest(known: &TaskOutput, prefix: &str) -> bool {
    [known.key, known.computed_key(), known.digest]
        .into_iter()
        .chain(known.contents.0.iter().map(|(_, file)| *file))
        .any(|digest| digest.to_string().starts_with(prefix))
}
