//! Putting the published files in place, without ever replacing one that someone has edited.

use std::{collections::BTreeMap, fs, path::Path};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::tasks::{list_tasks, withdraw_refuted};
use crate::{
    blob, files,
    ledger::{Ledger, TaskOutput},
    manifest::{Manifest, PublishedFile},
    plan::TaskId,
    snapshot::Snapshot,
};

type Files = BTreeMap<String, PublishedFile>;

#[derive(Debug, Default)]
pub struct Publication {
    /// Files that someone edited. They stay as they are, or with `force` move to `NAME.edited`.
    pub edited: Vec<String>,
    /// The classes that are no longer carried, because one of their tasks has now given other bytes.
    pub withdrawn: Vec<String>,
}

/// The files that a run is about to write. If the run is killed, the next one can tell them from a person's edits.
#[derive(Serialize, Deserialize)]
struct Journal {
    format: u32,
    files: Vec<(String, PublishedFile)>,
}

const JOURNAL_FORMAT: u32 = 1;

/// Publishes what the finished tasks made. The others keep their files and their entries.
pub fn publish(ledger: &Ledger, outputs: &[Option<TaskOutput>], ran: &[TaskId], force: bool) -> Result<Publication> {
    let (plan, spec) = (ledger.plan, ledger.plan.spec);
    let journal = Manifest::path(&spec.root, &spec.result_set).with_file_name(".publishing.json");
    let left_behind = left_behind(&spec.root, &journal)?;
    let fresh = fresh_files(ledger, outputs)?;
    let ours: Files = ledger.manifest.files.clone().into_iter().chain(left_behind.clone()).collect();

    let mut manifest = ledger.manifest.clone();
    let has_new_tasks = list_tasks(ledger, outputs, &mut manifest)?;
    let has_parts = manifest.groups().flat_map(|group| &group.entries).any(|entry| !entry.files.is_empty());
    if fresh.is_empty() && ours.is_empty() && !has_parts && ledger.manifest.is_empty() {
        return Ok(Publication::default());
    }
    if has_new_tasks || fresh.keys().any(|path| !manifest.files.contains_key(path)) {
        manifest.targets.extend(plan.targets.iter().cloned());
    }
    let withdrawn = withdraw_refuted(ledger, outputs, ran, &mut manifest);
    let is_done = |name: &String| {
        plan.stages.iter().any(|stage| stage.name == *name && stage.tasks.clone().all(|id| outputs[id].is_some()))
    };
    manifest.files = ours.clone();
    manifest.files.retain(|_, file| spec.stages.contains_key(&file.stage) && !is_done(&file.stage));
    manifest.files.extend(fresh.clone());

    let (mut changes, mut edited) = (Vec::new(), Vec::new());
    for (path, file) in fresh {
        let present = Snapshot::digest(&spec.root.join(&path))?;
        let was_executable = ours.get(&path).map_or(file.executable, |file| file.executable);
        if present == Some(file.digest) && was_executable == file.executable {
            continue;
        }
        let is_edited = ![None, Some(file.digest), ours.get(&path).map(|file| file.digest)].contains(&present);
        edited.extend(is_edited.then(|| path.clone()));
        changes.extend((force || !is_edited).then_some((path, file)));
    }
    if !changes.is_empty() {
        let files = left_behind.into_iter().chain(changes.clone()).collect();
        files::write_record(&journal, &Journal { format: JOURNAL_FORMAT, files })?;
    }
    for (path, file) in &changes {
        if edited.contains(path) {
            set_aside(&spec.root.join(path))?;
        }
        let path = spec.root.join(path);
        let failed = |cause| Error::writing(&path, cause);
        files::replace_with(&path, |to| {
            ledger.blob(file.digest)?.copy_to(to, &failed)?;
            blob::set_executable(to, file.executable).map_err(failed)
        })?;
    }
    for (path, file) in ours.iter().filter(|(path, _)| !manifest.files.contains_key(*path)) {
        let is_own = path.split('/').nth(1) == Some(&spec.result_set);
        if is_own && Snapshot::digest(&spec.root.join(path))? == Some(file.digest) {
            files::remove(&spec.root.join(path))?;
        }
    }
    (manifest.profile, manifest.overrides) = (spec.profile.clone(), spec.overrides.clone());
    manifest.write(&spec.root, &spec.result_set)?;
    files::remove(&journal)?;
    Ok(Publication { edited, withdrawn })
}

fn fresh_files(ledger: &Ledger, outputs: &[Option<TaskOutput>]) -> Result<Files> {
    let plan = ledger.plan;
    let mut fresh = Files::new();
    for (id, known) in outputs.iter().enumerate().filter_map(|(id, known)| Some((id, known.as_ref()?))) {
        let stage = plan.stage_of(id);
        let refuse = |error: Error, path: &str| error.context(format_args!("cannot publish {path}")).at(&stage.place);
        for (name, path) in plan.tasks[id].publish.iter().filter(|_| known.is_whole) {
            let is_it = |other: &str| other == name || (name.ends_with('/') && other.starts_with(name.as_str()));
            if !known.contents.names().any(is_it) {
                return Err(refuse(Error::unknown("file", name, known.contents.names()), path));
            }
        }
        for (name, digest, path) in plan.tasks[id].published(&known.contents) {
            let executable = known.contents.is_executable(name);
            let file = PublishedFile {
                digest,
                stage: stage.name.clone(),
                key: known.computed_key(),
                name: name.into(),
                executable,
            };
            // The names within a folder come from a program, or from someone else's cache.
            if !files::is_contained(&path) {
                return Err(refuse(Error::input("its name leads out of the folder, or holds a backslash"), &path));
            } else if let Some(other) = fresh.insert(path.clone(), file) {
                let cause = format!("both {} and another task, of `{}`, write it", plan.name(id), other.stage);
                return Err(refuse(Error::input(cause).hint("put the matrix's axes in the folder's name"), &path));
            }
        }
    }
    Ok(fresh)
}

/// The files that a killed run wrote before it could list them in the manifest.
fn left_behind(root: &Path, journal: &Path) -> Result<Files> {
    let intended =
        files::read_record::<Journal>(journal, JOURNAL_FORMAT)?.map(|journal| journal.files).unwrap_or_default();
    PublishedFile::check_paths(intended.iter().map(|(path, _)| path), journal)?;
    let mut written = Files::new();
    for (path, file) in intended {
        if Snapshot::digest(&root.join(&path))? == Some(file.digest) {
            written.insert(path, file);
        }
    }
    Ok(written)
}

fn set_aside(path: &Path) -> Result<()> {
    let mut aside = path.with_added_extension("edited");
    while aside.exists() {
        aside.add_extension("edited");
    }
    fs::rename(path, &aside).map_err(|cause| Error::writing(&aside, cause))
}
