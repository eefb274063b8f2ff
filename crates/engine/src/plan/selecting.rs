//! Choosing tasks by their coordinates, as `--where` does.

use std::collections::{BTreeMap, BTreeSet};

use calibo_base::{Error, Result};

use super::{Plan, TaskId};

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
