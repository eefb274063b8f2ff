//! The finished tasks behind a pin that takes long to rebuild, in `NAME.parts/` beside it.
//!
//! Like the pin, they are matched by parameters and data and not by code. Parts are only ever added, so several
//! people can fill in one pin and merge their work.

use std::{collections::HashMap, path::PathBuf};

use calibo_base::Result;

use super::record::graph_digests;
use crate::{
    inputs::data::DataSource,
    key::{digest::Digest, reads::Changed},
    plan::{Plan, TaskId},
    results::manifest::{
        Listed,
        part::{Entry, Part},
    },
    watch,
};

pub fn parts_folder(plan: &Plan, pin: TaskId) -> PathBuf {
    plan.spec.root.join(format!("{}.parts", plan.tasks[pin].pin.as_deref().unwrap_or_default()))
}

pub fn read_parts(plan: &Plan, pin: TaskId) -> Result<Vec<Part>> {
    Part::read_all(&parts_folder(plan, pin))
}

/// The ancestors of `pin` that belong in its parts, each with the digest of its parameters and data.
pub fn part_keys(plan: &Plan, pin: TaskId, file: impl Fn(&DataSource) -> Option<Digest>) -> Vec<(TaskId, Digest)> {
    let ancestry = plan.ancestry(&[pin], |_| false);
    let digests = graph_digests(plan, &ancestry, None, file);
    let has_programs = ancestry.iter().any(|&id| plan.tasks[id].shared.is_program);
    let in_parts = ancestry.into_iter().filter(|&id| plan.tasks[id].pin.is_none() && plan.stage_of(id).is_in_parts);
    let key = |id: TaskId| match &plan.tasks[id].unnamed {
        replicate if has_programs && !replicate.0.is_empty() => Digest::of(&(digests[&id], replicate)),
        _ => digests[&id],
    };
    in_parts.map(|id| (id, key(id))).collect()
}

/// The tasks that are already saved in the parts of the pins in `repin`, each with the key that it is saved under.
pub fn finished_tasks(
    plan: &Plan,
    repin: &[TaskId],
    file: impl Fn(&DataSource) -> Option<Digest>,
) -> Result<Vec<(TaskId, Digest, Listed)>> {
    let mut finished = Vec::new();
    for &pin in repin {
        let parts = read_parts(plan, pin)?;
        let listed = parts.iter().flat_map(|part| &part.groups).flat_map(Listed::all);
        let by_key: HashMap<_, _> =
            listed.filter(|listed| fits_the_files(listed.entry())).map(|listed| (listed.entry().key, listed)).collect();
        let find = |(id, key): (TaskId, Digest)| Some((id, key, by_key.get(&key.into())?.clone()));
        finished.extend(part_keys(plan, pin, &file).into_iter().filter_map(find));
    }
    Ok(finished)
}

/// Whether the files that the task's programs read are as they were.
pub fn fits_the_files(entry: &Entry) -> bool {
    entry.seen.iter().all(|seen| !watch::changes(seen).iter().any(Changed::is_binding))
}
