//! The results that manifests list, with as many of their files as are at hand.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use calibo_base::Result;

use super::{
    Blobs, Origin, TaskOutput,
    manifest::{
        Carried, Index, Listed, Manifest,
        part::{Entry, ShortKey},
    },
};
use crate::{
    inputs::snapshot::Snapshot,
    key::{
        digest::Digest,
        reads::Seen,
        recipe::{Contents, Recipe},
    },
    plan::{Plan, TaskId},
    system::platform::is_other_platform,
};

pub struct Committed<'a> {
    pub index: Index,
    plan: &'a Plan<'a>,
    blobs: Arc<Blobs<'a>>,
    /// The published files that match their manifest, by the key of their task.
    published: HashMap<ShortKey, Vec<(String, Digest, bool)>>,
    /// The files of the outputs that a manifest spells out, by the output's digest.
    spelt_out: HashMap<Digest, Arc<Contents>>,
    /// What is at hand of an output that is known by its digest alone.
    nothing: Arc<Contents>,
}

impl<'a> Committed<'a> {
    /// If several of `manifests` list a task, the first one counts.
    pub fn new(plan: &'a Plan, manifests: &[&Manifest], blobs: Arc<Blobs<'a>>) -> Result<Self> {
        let mut published = HashMap::<ShortKey, Vec<_>>::new();
        for (path, file) in manifests.iter().flat_map(|manifest| manifest.known_files()) {
            let path = plan.spec.root.join(path);
            if !blobs.store.holds(file.digest) {
                let present = path.is_file().then(|| Snapshot::of(&path)).transpose()?.flatten();
                let Some(Snapshot { blob, .. }) = present.filter(|it| it.blob.digest == file.digest) else { continue };
                blobs.keep(blob);
            }
            published.entry(file.key.into()).or_default().push((file.name.clone(), file.digest, file.executable));
        }
        let outputs = manifests.iter().flat_map(|manifest| &manifest.outputs);
        let spelt_out = outputs.map(|contents| (contents.digest(), Arc::new(contents.clone()))).collect();
        let (index, nothing) = (Index::new(manifests.iter().copied()), Arc::new(Contents::new([])));
        Ok(Self { index, plan, blobs, published, spelt_out, nothing })
    }

    /// The result of `recipe`, whose key is `key`, if it is listed as current or carried. Among those of a program, it is
    /// the one that fits the files and whose software differs least from this machine's.
    pub fn find(&self, id: TaskId, recipe: &Recipe, key: Digest) -> Option<TaskOutput> {
        let fitting = self.candidates(id, recipe, key).into_iter().filter(TaskOutput::fits_the_files);
        fitting.min_by_key(|known| known.changes().len())
    }

    /// The current and the carried results of `recipe`, whatever their programs read.
    pub fn candidates(&self, id: TaskId, recipe: &Recipe, key: Digest) -> Vec<TaskOutput> {
        let current = |key| Some(self.output(key, self.index.result(self.plan, id, key)?.entry()));
        if let Some(known) = current(key) {
            return vec![known];
        }
        // Equal tasks may be listed with other reads, and the task's own entry comes first.
        let variants = self.index.variants(key);
        let own = (variants.len() > 1).then(|| self.named(id)).flatten();
        let seen = own.into_iter().chain(variants).flat_map(|listed| &listed.entry().seen);
        let current = seen.filter(|seen| seen.declared == key).filter_map(|seen| current(seen.key()));
        let carried = self.index.carried(recipe, &self.plan.tasks[id].shared.code).into_iter();
        current.chain(carried.map(|carried| self.carried_output(carried))).collect()
    }

    fn carried_output(&self, carried: Carried) -> TaskOutput {
        let mut known = self.output(carried.key, carried.listed.entry());
        if let Some(programs) = &carried.evidence.programs {
            let (declared, reads) = known.seen.map_or((carried.key, Arc::default()), |it| (it.declared, it.reads));
            known.seen = Some(Seen::new(declared, Arc::new(reads.overlaid(&programs.reads))));
        }
        TaskOutput { carried: Some(Arc::new(carried)), ..known }
    }

    /// The listed task with the same stage and coordinates as `id`, even if its key has changed.
    pub fn named(&self, id: TaskId) -> Option<&Listed> {
        self.index.named(self.plan, id)
    }

    /// A listed result whose recipe is no longer known. Its output's digest stands in for its full key.
    pub fn outdated(&self, entry: &Entry) -> TaskOutput {
        self.output(entry.seen.as_ref().map_or(entry.output, Seen::key), entry)
    }

    /// The result that `entry` lists under `key`.
    pub fn output(&self, key: Digest, entry: &Entry) -> TaskOutput {
        if let Some(outcome) = self.blobs.store.outcome_giving(key, entry.output) {
            return TaskOutput {
                seen: entry.seen.clone(),
                ..TaskOutput::new(key, outcome.contents.clone(), Origin::Stored)
            };
        }
        let contents = match self.published.get(&entry.key) {
            _ if !entry.files.is_empty() => self.blobs.hold(entry.files.clone()),
            Some(files) => Arc::new(self.published_part(files, entry)),
            None => self.nothing.clone(),
        };
        let at_hand = TaskOutput::new(key, contents, Origin::Committed);
        TaskOutput {
            digest: entry.output,
            is_whole: at_hand.digest == entry.output,
            seen: entry.seen.clone(),
            ..at_hand
        }
    }

    /// Those of the published `files` that belong to `entry`. Another result set may hold other bytes under its key.
    fn published_part(&self, files: &[(String, Digest, bool)], entry: &Entry) -> Contents {
        let all = self.spelt_out.get(&entry.output);
        let mut names = HashSet::new();
        let own = files.iter().filter(|(name, digest, _)| all.is_none_or(|all| all.file(name) == Some(*digest)));
        let part = Contents::new(own.filter(|(name, ..)| names.insert(name)).cloned());
        // git merges line by line, and may pair one side's key with the other side's file.
        let is_doubtful = all.is_none() && self.index.is_merged(entry.key) && part.digest() != entry.output;
        if is_doubtful { Contents::new([]) } else { part }
    }

    /// The name and digest of every file of the output, if they are known. Not all of their bytes may be here.
    pub fn all_files(&self, known: &TaskOutput) -> Option<Arc<Contents>> {
        if known.is_whole { Some(known.contents.clone()) } else { self.spelt_out.get(&known.digest).cloned() }
    }

    /// The platform that computed the listed result, if that is not this one.
    pub fn other_platform(&self, known: &TaskOutput) -> Option<&str> {
        let listed = self.index.with_key(known.computed_key()).next()?;
        Some(&*listed.provenance().platform).filter(|other| is_other_platform(other))
    }
}
