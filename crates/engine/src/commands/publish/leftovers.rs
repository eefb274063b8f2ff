//! The files and the listed tasks that have lost their stage or their name. Another part of the study may still use
//! them, as when a stage has been renamed and has not run since.

use std::collections::{BTreeMap, HashSet};

use calibo_base::Result;

use super::files::Files;
use crate::{
    plan::expand,
    results::{
        Mode, Results, TaskOutput,
        manifest::{
            Manifest,
            part::{Entry, Group, Part, Provenance, ShortKey},
        },
    },
    survey::Survey,
};

/// Puts back into `manifest` what it has lost of its listed tasks and of the `earlier` files, as far as the study has
/// a use for that. Returns how many tasks of each stage stay lost.
pub fn keep_those_in_use(
    results: &Results,
    outputs: &[Option<TaskOutput>],
    earlier: &Files,
    manifest: &mut Manifest,
) -> BTreeMap<String, usize> {
    let kept_parts: HashSet<String> = manifest.parts.iter().map(|part| part.name.clone()).collect();
    let changed = Vec::from_iter(results.manifest.parts.iter().filter(|part| !kept_parts.contains(&part.name)));
    let lost_files = Vec::from_iter(earlier.iter().filter(|(path, _)| !manifest.files.contains_key(*path)));
    let (mut keys, mut names) = (HashSet::new(), HashSet::new());
    for group in manifest.groups().filter(|_| !changed.is_empty()) {
        keys.extend(group.entries.iter().map(|entry| entry.key));
        names.extend(group.entries.iter().map(|entry| (&group.provenance.stage, &entry.name)));
    }
    let mut lost: Vec<(&Group, &Entry)> = Vec::new();
    for group in changed.iter().flat_map(|part| &part.groups) {
        let is_lost =
            |entry: &&Entry| !keys.contains(&entry.key) && !names.contains(&(&group.provenance.stage, &entry.name));
        lost.extend(group.entries.iter().filter(is_lost).map(|entry| (&**group, entry)));
    }
    if lost.is_empty() && lost_files.is_empty() {
        return BTreeMap::new();
    }

    // If the rest of the study cannot be read, nothing can be shown to be of no use.
    let others = Others::find(results, outputs).ok();
    for (path, file) in lost_files {
        if others.as_ref().is_none_or(|others| others.publish(path, file.key.into())) {
            manifest.files.insert(path.clone(), file.clone());
        }
    }
    let mut dropped = BTreeMap::new();
    for tasks in lost.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        let group = tasks[0].0;
        let in_use = |entry: &&Entry| others.as_ref().is_none_or(|others| others.keys.contains(&entry.key));
        let entries: Vec<Entry> = tasks.iter().map(|(_, entry)| *entry).filter(in_use).cloned().collect();
        if entries.len() < tasks.len() {
            *dropped.entry(group.provenance.stage.clone()).or_default() += tasks.len() - entries.len();
        }
        if !entries.is_empty() {
            let provenance = Provenance { first_group: Some(group.id.clone()), ..group.provenance.clone() };
            manifest.parts.push(Part::new(vec![Group::new(provenance, entries)]));
        }
    }
    dropped
}

/// The study's tasks that this run has not finished.
struct Others {
    keys: HashSet<ShortKey>,
    paths: HashSet<String>,
}

impl Others {
    fn find(results: &Results, outputs: &[Option<TaskOutput>]) -> Result<Self> {
        let (spec, own) = (results.plan.spec, results.plan);
        let plan = expand(spec, own.operations, &spec.stage_names())?;
        let whole = Results::open(&plan, results.store, &plan.goals, Mode::default())?;
        let survey = Survey::new(&whole);
        let finished: HashSet<String> =
            (0..own.tasks.len()).filter(|&id| outputs[id].is_some()).map(|id| own.name(id)).collect();
        let others = Vec::from_iter((0..plan.tasks.len()).filter(|&id| !finished.contains(&plan.name(id))));
        Ok(Self {
            keys: others.iter().filter_map(|&id| Some(survey.output(id)?.computed_key().into())).collect(),
            paths: others.iter().flat_map(|&id| &plan.tasks[id].publish).map(|(_, path)| path.clone()).collect(),
        })
    }

    /// Whether one of them publishes the file at `path`, which the task with `key` made. Tasks may share a folder.
    fn publish(&self, path: &str, key: ShortKey) -> bool {
        let is_in_a_folder = || path.match_indices('/').any(|(slash, _)| self.paths.contains(&path[..=slash]));
        self.paths.contains(path) || (self.keys.contains(&key) && is_in_a_folder())
    }
}
