//! Writing a pin that has been rebuilt, and the parts that lead up to it.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use calibo_base::{Error, Result};

use super::publish::entry;
use crate::{
    inputs::snapshot::Snapshot,
    key::{
        code::Listing,
        reads::{Reads, Seen},
    },
    plan::{TaskId, outline},
    results::{
        Results, TaskOutput,
        manifest::part::{Entry, Group, Part, Provenance},
        pin::{self, Pin},
    },
    system::{files, platform::platform},
};

/// Writes the output of the task `id` to its pin, if it has one. A file there that calibo did not write is set aside,
/// and its new path is returned.
pub fn save(results: &Results, id: TaskId, outputs: &[Option<TaskOutput>]) -> Result<Option<PathBuf>> {
    let (plan, Some(known)) = (results.plan, &outputs[id]) else { return Ok(None) };
    let made = Vec::from_iter(known.contents.files());
    let [(name, digest)] = made[..] else {
        let cause = format!("a pinned task must make one file, but {} makes {}", plan.name(id), made.len());
        return Err(Error::input(cause).at(&plan.stage_of(id).place));
    };
    let ancestry = plan.ancestry(&[id], |_| false);
    let [path, record_path] = pin::paths(plan, id);
    let resumed = |id: &TaskId| Some(results.given.pins.get(id)?.resumed.as_ref()?.provenance());
    let seconds = |id: &TaskId| {
        resumed(id).map_or_else(|| Some(results.outcome_of(outputs[*id].as_ref()?)?.seconds), |part| part.seconds)
    };
    // If a part was computed by earlier code, the record lists that code in place of the current code.
    let today = outline::code(plan, ancestry.iter().copied());
    let of_parts = ancestry.iter().filter_map(resumed).flat_map(|part| &part.listing);
    let earlier: Listing = of_parts
        .filter(|(unit, digest)| today.get(*unit) != Some(digest))
        .map(|(unit, digest)| (unit.clone(), digest.clone()))
        .collect();
    let mut inputs = BTreeMap::new();
    for source in ancestry.iter().flat_map(|&id| plan.tasks[id].files()) {
        // The files behind another pin have not been read.
        let unread =
            results.given.data(source).is_none().then(|| source.read(&plan.spec.root, drop)).transpose()?.flatten();
        inputs.extend(results.given.data(source).or(unread.as_ref()).map(|data| (source.path.clone(), data.digest())));
    }
    let record = Pin {
        format: pin::FORMAT,
        name: name.to_owned(),
        digest,
        graph: pin::graph_digest(plan, &ancestry, None, |_| None),
        graph_with_data: Some(pin::graph_digest(plan, &ancestry, None, |source| inputs.get(&source.path).copied())),
        tasks: ancestry.len(),
        cost_seconds: ancestry.iter().filter_map(seconds).sum::<f64>().round(),
        platform: platform(),
        parameters: outline::parameters(plan, ancestry.iter().copied()),
        inputs,
        code: today.into_iter().chain(earlier).collect(),
        reads: all_reads(ancestry.iter().filter_map(|&id| outputs[id].as_ref()?.seen.as_ref())),
    };
    let earlier = files::read_record::<Pin>(&record_path, pin::FORMAT).ok().flatten().map(|pin| pin.digest);
    let is_users = ![None, Some(digest), earlier].contains(&Snapshot::digest(&path)?);
    let aside = is_users.then(|| files::set_aside(&path)).transpose()?;
    files::replace(&path, &results.blobs.read(digest)?)?;
    files::write_record(&record_path, &record).map(|()| aside)
}

fn all_reads<'a>(seen: impl Iterator<Item = &'a Seen>) -> Option<Arc<Reads>> {
    let distinct = BTreeMap::from_iter(seen.map(|seen| (seen.digest, &seen.reads)));
    let items = distinct.values().flat_map(|reads| reads.items.clone()).collect();
    let is_complete = distinct.values().all(|reads| reads.is_complete);
    (!distinct.is_empty()).then(|| Arc::new(Reads { items, is_complete }))
}

/// Saves the tasks that this run has finished, in one new part for each stage. A task that is already saved is
/// overwritten only if `replace` is true.
pub fn save_parts(results: &Results, pin: TaskId, outputs: &[Option<TaskOutput>], replace: bool) -> Result<()> {
    let plan = results.plan;
    let folder = pin::parts_folder(plan, pin);
    let earlier = pin::read_parts(plan, pin)?;
    let entries = earlier.iter().flat_map(|part| &part.groups).flat_map(|group| &group.entries);
    let held: HashSet<_> = entries.filter(|entry| pin::fits_the_files(entry)).map(|entry| entry.key).collect();
    let keys = pin::part_keys(plan, pin, |source| Some(results.given.data(source)?.contents_digest));
    let mut stages = BTreeMap::<usize, BTreeMap<_, Vec<_>>>::new();
    for (id, key) in keys.into_iter().filter(|(_, key)| replace || !held.contains(&(*key).into())) {
        let Some(known) = &outputs[id] else { continue };
        let Some(outcome) = results.outcome_of(known) else { continue };
        let entry = Entry { key: key.into(), ..entry(results, id, known)? };
        let group = (plan.tasks[id].shared.code.digest, outcome.platform.to_string());
        stages.entry(plan.tasks[id].stage).or_default().entry(group).or_default().push((id, entry, outcome.seconds));
    }
    let group = |((_, platform), tasks): (_, Vec<(TaskId, Entry, f64)>)| {
        let ids: Vec<TaskId> = tasks.iter().map(|(id, ..)| *id).collect();
        let seconds = tasks.iter().map(|(.., seconds)| seconds).sum::<f64>() / tasks.len() as f64;
        let data = results.given.data_read_by(plan.ancestry(&ids, |_| false));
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
