//! Decides what a run adds to its result set and what it removes, and does so.

use std::{
    collections::{BTreeMap, HashSet},
    time::SystemTime,
};

use calibo_base::{Error, Result};

use super::{
    files::{Files, Journal, Occupant, occupant, remove, write},
    leftovers,
    tasks::{list_tasks, spell_out, withdraw},
};
use crate::{
    key::digest::Digest,
    plan::{TaskId, paths::Layout},
    results::{Results, TaskOutput, manifest::PublishedFile},
    system::files,
};

/// What the user must hear of a run's changes to its result set.
#[derive(Debug, Default)]
pub struct Publication {
    /// Files of the user's that are in the way of published ones. They stay as they are.
    pub edited: Vec<String>,
    /// The new paths of such files that were moved out of the way, after `--force` or a merge.
    pub set_aside: Vec<String>,
    /// The files that were replaced by a result that no task of this run has computed.
    pub replaced_from_cache: Vec<String>,
    /// The files that the study no longer publishes.
    pub removed: Vec<String>,
    /// How many listed tasks of each stage the study no longer has.
    pub dropped: BTreeMap<String, usize>,
    /// The classes that are no longer carried, because one of their tasks has now given other bytes.
    pub withdrawn: Vec<String>,
}

/// Publishes what the finished tasks made. The others keep their files and their entries. `refuted` lists the carried
/// tasks that have run and given other bytes.
pub fn publish(
    results: &Results,
    outputs: &[Option<TaskOutput>],
    refuted: &[TaskId],
    force: bool,
) -> Result<Publication> {
    let (plan, spec) = (results.plan, results.plan.spec);
    let journal = Journal::read(spec)?;
    let fresh = fresh_files(results, outputs)?;
    let earlier: Files = results.manifest.files.clone().into_iter().chain(journal.written.clone()).collect();
    let is_ours = |path: &String, found: &Occupant| {
        let merged = results.manifest.merged_files.as_ref().and_then(|files| files.get(path));
        earlier.get(path).into_iter().chain(merged).any(|file| *found == Occupant::File(file.digest))
    };

    let mut manifest = results.manifest.clone();
    let has_new_tasks = list_tasks(results, outputs, &mut manifest)?;
    let has_parts = manifest.groups().flat_map(|group| &group.entries).any(|entry| !entry.files.is_empty());
    if fresh.is_empty() && earlier.is_empty() && !has_parts && results.manifest.is_empty() {
        return Ok(Publication::default());
    }
    if has_new_tasks || fresh.keys().any(|path| !manifest.files.contains_key(path)) {
        manifest.targets.extend(plan.targets.iter().cloned());
    }
    let mut publication =
        Publication { withdrawn: withdraw(results, refuted, &mut manifest), ..Publication::default() };
    let done = plan.stages.iter().filter(|stage| stage.tasks.clone().all(|id| outputs[id].is_some()));
    let done = HashSet::<&String>::from_iter(done.map(|stage| &stage.name));
    manifest.files = earlier.clone();
    manifest.files.retain(|_, file| spec.stages.contains_key(&file.stage) && !done.contains(&file.stage));
    manifest.files.extend(fresh.clone());
    publication.dropped = leftovers::keep_those_in_use(results, outputs, &earlier, &mut manifest);
    spell_out(results, outputs, &mut manifest);
    let mut layout = Layout::default();
    manifest.files.keys().try_for_each(|path| layout.add(path))?;

    // A new file's bytes may lie only in a published file that is about to go.
    for (_, file) in fresh.iter().filter(|(path, file)| earlier.get(*path).is_none_or(|it| it.digest != file.digest)) {
        let blob = results.blobs.find(file.digest)?;
        if !blob.is_held() {
            results.store.put_blob(blob)?;
        }
    }
    // Old files go first. A new one may have the same name but for its case, or take the place of their folder.
    for path in earlier.keys().filter(|path| !manifest.files.contains_key(*path)) {
        if path.split('/').nth(1) == Some(&spec.result_set) && is_ours(path, &occupant(&spec.root, path)?) {
            remove(&spec.root, path)?;
            publication.removed.push(path.clone());
        }
    }
    let (mut changes, mut unchanged) = (Vec::new(), Vec::new());
    for (path, file) in fresh {
        let found = occupant(&spec.root, &path)?;
        let was_executable = earlier.get(&path).map_or(file.executable, |file| file.executable);
        let is_same = found == Occupant::File(file.digest);
        if is_same && was_executable == file.executable {
            unchanged.push((path, file));
            continue;
        } else if is_ours(&path, &found) {
            publication.replaced_from_cache.extend((!is_same && !results.has_run(file.key)).then(|| path.clone()));
        } else if !is_same && found != Occupant::Nothing {
            let obstacle = if let Occupant::Obstacle(obstacle) = found { obstacle } else { path.clone() };
            if !force && !results.manifest.is_merged(&spec.root, &obstacle) {
                publication.edited.push(obstacle);
                continue;
            }
            let aside = files::set_aside(&spec.root.join(obstacle))?;
            publication.set_aside.push(aside.display().to_string());
        }
        changes.push((path, file));
    }
    publication.edited.dedup();
    journal.announce(&changes)?;
    changes.iter().try_for_each(|(path, file)| write(results, path, file))?;
    // Tools refuse an index that is older than its data, so the files of one program's task get the same time.
    let programs = plan.stages.iter().filter(|it| it.tasks.clone().any(|id| plan.tasks[id].shared.is_program));
    let programs = HashSet::<&String>::from_iter(programs.map(|stage| &stage.name));
    let written = changes.iter().filter(|(_, file)| programs.contains(&file.stage)).map(|(_, file)| file.key);
    let (written, now) = (HashSet::<Digest>::from_iter(written), SystemTime::now());
    for (path, _) in changes.iter().chain(&unchanged).filter(|(_, file)| written.contains(&file.key)) {
        files::set_time(&spec.root.join(path), now);
    }
    (manifest.profile, manifest.overrides) = (spec.profile.clone(), spec.overrides.clone());
    manifest.write(&spec.root, &spec.result_set)?;
    journal.close().map(|()| publication)
}

fn fresh_files(results: &Results, outputs: &[Option<TaskOutput>]) -> Result<Files> {
    let plan = results.plan;
    let mut fresh = Files::new();
    for (id, known) in outputs.iter().enumerate().filter_map(|(id, known)| Some((id, known.as_ref()?))) {
        let (stage, task) = (plan.stage_of(id), &plan.tasks[id]);
        let refuse = |error: Error, path: &str| error.context(format_args!("cannot publish {path}")).at(&stage.place);
        // A program may leave a folder empty.
        let is_due = |(name, _): &&(String, String)| known.is_whole && !(task.shared.is_program && name.ends_with('/'));
        for (name, path) in task.publish.iter().filter(is_due) {
            let is_it = |other: &str| other == name || (name.ends_with('/') && other.starts_with(name.as_str()));
            if !known.contents.names().any(is_it) {
                return Err(refuse(Error::unknown("file", name, known.contents.names()), path));
            }
        }
        for (name, digest, path) in task.published(&known.contents) {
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
