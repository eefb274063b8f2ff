//! The finished tasks behind a pin that takes long to rebuild, in `NAME.parts/` beside it.
//!
//! Like the pin, they are matched by parameters and data and not by code. Parts are only ever added, so several
//! people can fill in one pin and merge their work.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::PathBuf,
};

use calibo_base::Result;

use super::record::graph_digests;
use crate::{
    data::DataSource,
    digest::Digest,
    files,
    ledger::{Ledger, TaskOutput},
    manifest::{
        Listed,
        part::{Entry, Group, Part, Provenance},
    },
    plan::{Plan, TaskId},
};

fn folder(plan: &Plan, pin: TaskId) -> PathBuf {
    plan.spec.root.join(format!("{}.parts", plan.tasks[pin].pin.as_deref().unwrap_or_default()))
}

pub fn read_parts(plan: &Plan, pin: TaskId) -> Result<Vec<Part>> {
    Part::read_all(&folder(plan, pin))
}

/// The ancestors of `pin` that belong in its parts, each with the digest of its parameters and data.
fn keys(ledger: &Ledger, pin: TaskId) -> Vec<(TaskId, Digest)> {
    let plan = ledger.plan;
    let ancestry = plan.ancestry(&[pin], |_| false);
    let file = |source: &DataSource| ledger.data(source).map(|data| data.contents_digest);
    let digests = graph_digests(plan, &ancestry, None, file);
    let has_programs = ancestry.iter().any(|&id| plan.tasks[id].is_program);
    let in_parts = ancestry.into_iter().filter(|&id| plan.tasks[id].pin.is_none() && plan.stage_of(id).is_in_parts);
    let key = |id: TaskId| match &plan.tasks[id].unnamed {
        replicate if has_programs && !replicate.0.is_empty() => Digest::of(&(digests[&id], replicate)),
        _ => digests[&id],
    };
    in_parts.map(|id| (id, key(id))).collect()
}

/// The tasks that are already saved in the parts of the pins in `repin`, each with the key that it is saved under.
pub fn finished_tasks(ledger: &Ledger, repin: &[TaskId]) -> Result<Vec<(TaskId, Digest, Listed)>> {
    let mut finished = Vec::new();
    for &pin in repin {
        let parts = read_parts(ledger.plan, pin)?;
        let listed = parts.iter().flat_map(|part| &part.groups).flat_map(Listed::all);
        let by_key: HashMap<_, _> = listed.map(|listed| (listed.entry().key, listed)).collect();
        let find = |(id, key): (TaskId, Digest)| Some((id, key, by_key.get(&key.into())?.clone()));
        finished.extend(keys(ledger, pin).into_iter().filter_map(find));
    }
    Ok(finished)
}

/// Saves the tasks that this run has finished, in one new part for each stage. A task that is already saved is
/// overwritten only if `replace` is true.
pub fn save_parts(ledger: &Ledger, pin: TaskId, outputs: &[Option<TaskOutput>], replace: bool) -> Result<()> {
    let plan = ledger.plan;
    let folder = folder(plan, pin);
    let earlier = read_parts(plan, pin)?;
    let held: HashSet<_> =
        earlier.iter().flat_map(|part| &part.groups).flat_map(|group| &group.entries).map(|entry| entry.key).collect();
    let mut stages = BTreeMap::<usize, BTreeMap<_, Vec<_>>>::new();
    for (id, key) in keys(ledger, pin).into_iter().filter(|(_, key)| replace || !held.contains(&(*key).into())) {
        let Some(known) = &outputs[id] else { continue };
        let Some(outcome) = ledger.outcome_of(known) else { continue };
        let entry = Entry { key: key.into(), ..Entry::new(ledger, id, known)? };
        let group = (plan.tasks[id].code.digest, outcome.platform.to_string());
        stages.entry(plan.tasks[id].stage).or_default().entry(group).or_default().push((id, entry, outcome.seconds));
    }
    let group = |((_, platform), tasks): (_, Vec<(TaskId, Entry, f64)>)| {
        let ids: Vec<TaskId> = tasks.iter().map(|(id, ..)| *id).collect();
        let seconds = tasks.iter().map(|(.., seconds)| seconds).sum::<f64>() / tasks.len() as f64;
        let data = ledger.data_read_by(plan.ancestry(&ids, |_| false));
        let provenance = Provenance { seconds: Some(seconds), ..Provenance::new(plan, &ids, platform, data) };
        Group::new(provenance, tasks.into_iter().map(|(_, entry, _)| entry).collect())
    };
    let added: Vec<Part> =
        stages.into_values().map(|groups| Part::new(groups.into_iter().map(group).collect())).collect();
    added.iter().try_for_each(|part| part.write(&folder))?;

    let entries = added.iter().flat_map(|part| &part.groups).flat_map(|group| &group.entries);
    let renewed: HashSet<_> = entries.map(|entry| entry.key).collect();
    for part in earlier.iter().filter(|part| added.iter().all(|other| other.name != part.name)) {
        let rest = part.without(|entry| renewed.contains(&entry.key));
        if rest.as_ref().is_none_or(|rest| rest.name != part.name) {
            rest.iter().try_for_each(|rest| rest.write(&folder))?;
            files::remove(&folder.join(&part.name))?;
        }
    }
    Ok(())
}
