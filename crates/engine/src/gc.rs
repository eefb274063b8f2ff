//! Removing from the cache what nothing needs.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::PathBuf,
};

use calibo_base::Result;
use serde::Serialize;

use crate::{
    code::Operations,
    digest::Digest,
    forecast::Forecast,
    ledger::Ledger,
    log,
    manifest::{self, Manifest},
    plan::Plan,
    scratch,
    spec::{Selection, Spec},
    store::{LARGE_BYTES, Store},
};

#[derive(Debug, Serialize)]
pub struct Sweep {
    pub kept_tasks: usize,
    pub removed_tasks: usize,
    pub kept_bytes: u64,
    pub freed_bytes: u64,
}

/// Removes every result that no stage of any profile would now use and that no manifest lists.
pub fn collect(spec: &Spec, operations: &Operations, store: &Store, dry_run: bool) -> Result<Sweep> {
    let mut keys: HashSet<Digest> = HashSet::new();
    let mut keep_current = |spec: &Spec| {
        let plan = Plan::new(spec, operations, &spec.stage_names())?;
        let ledger = Ledger::new(&plan, store, &plan.goals, &[])?.trusting_manifests()?;
        // Without a task's key, its results would look unused.
        ledger.require_available()?;
        keys.extend(Forecast::new(&ledger, &|_| false).outputs.into_iter().flatten().map(|known| known.key));
        Ok(())
    };
    keep_current(spec)?;
    for profile in spec.profiles.iter().filter(|profile| **profile != spec.result_set) {
        keep_current(&Spec::load(&spec.root, &Selection { profile: Some(profile.clone()), ..Selection::default() })?)?;
    }
    let mut listed = HashSet::new();
    for result_set in manifest::result_sets(&spec.root) {
        let manifest = Manifest::read(&spec.root, &result_set)?;
        listed.extend(manifest.groups().flat_map(|group| &group.entries).map(|entry| entry.key));
    }
    keys.extend(store.keys().into_iter().filter(|&key| listed.contains(&key.into())));
    keys.retain(|&key| store.outcome(key).is_some());

    let mut kept = HashSet::new();
    for &key in &keys {
        kept.extend(store.closure(key)?);
    }
    let mut kept_in = HashMap::<PathBuf, u64>::new();
    for (record, pack, _) in kept.iter().filter_map(|&digest| store.locate(digest).ok()) {
        *kept_in.entry(pack).or_default() += record.length();
    }
    let mut packs = store.packs();
    let length = |pack: &PathBuf| fs::metadata(pack).map_or(0, |metadata| metadata.len());
    let kept_bytes = kept_in.values().sum();
    let freed_bytes = packs.iter().map(length).sum::<u64>().saturating_sub(kept_bytes);
    // Small packs are merged. A large one is left alone if all of it is needed.
    packs.retain(|pack| length(pack) < LARGE_BYTES || kept_in.get(pack) != Some(&length(pack)));
    let sweep =
        Sweep { kept_tasks: keys.len(), removed_tasks: store.keys().len() - keys.len(), kept_bytes, freed_bytes };
    if !dry_run {
        scratch::sweep();
        drop(fs::remove_dir_all(log::folder(store.folder())));
    }
    if !dry_run && (freed_bytes > 0 || packs.len() > 1) {
        store.rewrite(&packs, &|digest| kept.contains(&digest))?;
    }
    Ok(sweep)
}
