//! Copying artifacts to `results/` and `reports/`, and bringing the manifest up to date.

use std::{collections::BTreeMap, fs};

use super::{
    digest::Digest,
    files::{self, MOST_BYTES},
    ledger::{Known, Ledger, Origin},
    manifest::{Manifest, PublishedFile, StageEntry, TaskEntry, platform},
    outline,
};
use crate::error::{Error, Result};

#[derive(Debug, Default)]
pub struct Publication {
    pub written: Vec<String>,
    /// Files that someone edited. They stay as they are, or with `force` move to `NAME.edited`.
    pub edited: Vec<String>,
}

/// Publishes the stages whose tasks are all done. The others keep their files and their entries.
pub fn publish(ledger: &Ledger, outputs: &[Option<Known>], force: bool) -> Result<Publication> {
    let (plan, spec, mut publication) = (ledger.plan, ledger.plan.spec, Publication::default());
    let mut manifest = ledger.manifest.clone();
    manifest.stages.retain(|name, _| spec.stages.contains_key(name));
    manifest.files.retain(|_, file| spec.stages.contains_key(&file.stage));
    let mut fresh = BTreeMap::new();
    for stage in &plan.stages {
        let done: Vec<_> = stage.tasks.clone().filter_map(|id| Some((id, outputs[id].as_ref()?))).collect();
        let mut files = BTreeMap::new();
        for &(id, known) in &done {
            for (name, path) in &plan.tasks[id].publish {
                let Some(digest) = known.contents.file(name) else {
                    if !known.is_whole {
                        continue;
                    }
                    return Err(Error::unknown("file", name, known.contents.names())
                        .context(format_args!("cannot publish {path}"))
                        .at(&stage.place));
                };
                files.insert(
                    path.clone(),
                    PublishedFile { digest, stage: stage.name.clone(), key: known.key, name: name.clone() },
                );
            }
        }
        if done.len() == stage.tasks.len() {
            manifest.files.retain(|_, file| file.stage != stage.name);
        }
        fresh.extend(files);
        // Tasks that this run didn't need keep their entries, as long as they exist.
        let earlier = manifest.stages.get(&stage.name);
        let entry = |id: usize| {
            let name = plan.tasks[id].coordinates.to_string();
            let current = outputs[id].as_ref().map(|known| TaskEntry { key: known.key, output: known.digest });
            current.or_else(|| earlier?.tasks.get(&name).copied()).map(|entry| (name, entry))
        };
        let tasks: BTreeMap<String, TaskEntry> = stage.tasks.clone().filter_map(entry).collect();
        let is_pinned = done.iter().all(|(_, known)| known.origin == Origin::Pinned);
        if !is_pinned && earlier.is_none_or(|earlier| earlier.tasks != tasks) {
            let (parameters, code) =
                (outline::parameters(plan, stage.tasks.clone()), outline::code(plan, stage.tasks.clone()));
            manifest.stages.insert(stage.name.clone(), StageEntry { platform: platform(), parameters, code, tasks });
        }
    }
    for (path, file) in &fresh {
        place(ledger, path, file.digest, force, &mut publication)?;
    }
    manifest.files.extend(fresh);
    for (path, file) in ledger.manifest.files.iter().filter(|(path, _)| !manifest.files.contains_key(*path)) {
        let is_own = path.split('/').nth(1) == Some(&spec.result_set);
        let path = spec.root.join(path);
        if is_own && files::read(&path, MOST_BYTES)?.is_some_and(|bytes| Digest::of_bytes(&bytes) == file.digest) {
            fs::remove_file(&path).map_err(|cause| Error::writing(&path, cause))?;
        }
    }
    if !manifest.files.is_empty() || !ledger.manifest.files.is_empty() {
        (manifest.profile, manifest.overrides) = (spec.profile.clone(), spec.overrides.clone());
        Manifest::write(manifest, &spec.root, &spec.result_set)?;
    }
    Ok(publication)
}

fn place(ledger: &Ledger, file: &str, digest: Digest, force: bool, publication: &mut Publication) -> Result<()> {
    let path = ledger.plan.spec.root.join(file);
    let present = files::read(&path, MOST_BYTES)?.map(|bytes| Digest::of_bytes(&bytes));
    if present == Some(digest) {
        return Ok(());
    }
    // A run that was killed before it wrote the manifest leaves files that only the cache knows.
    let is_ours = |present: Digest| {
        ledger.manifest.files.get(file).is_some_and(|listed| listed.digest == present)
            || ledger.store.size(present).is_some()
    };
    if present.is_some_and(|present| !is_ours(present)) {
        publication.edited.push(file.to_owned());
        if !force {
            return Ok(());
        }
        let mut aside = path.with_added_extension("edited");
        while aside.exists() {
            aside.add_extension("edited");
        }
        fs::rename(&path, &aside).map_err(|cause| Error::writing(&aside, cause))?;
    }
    publication.written.push(file.to_owned());
    files::replace(&path, &ledger.read(digest)?)
}
