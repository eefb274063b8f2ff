//! The one look-up: which result counts for a task, among the pins, the manifests and the cache.

use std::{
    collections::HashSet,
    sync::{Arc, PoisonError, RwLock},
};

use calibo_base::{Error, Result};

use super::{
    Blobs, Committed, Given, TaskOutput,
    manifest::{Listed, Manifest, PublishedFile},
    store::{
        Outcome, Store,
        outranked::{self, Outranked},
    },
};
use crate::{
    key::{
        digest::Digest,
        reads::{Changed, Read},
        recipe::Recipe,
    },
    plan::{Plan, TaskId},
};

/// Which results count, beside the pins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Trust {
    /// Those in the manifests of the result set and of its profile, and otherwise those in the cache.
    #[default]
    All,
    /// Only what the result set's own manifest lists for each task. The cache just supplies bytes.
    Manifest,
    Cache,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Mode {
    pub trust: Trust,
    /// Whether tasks run even if their results are known. In a narrowed plan, only the goals do. Pins still hold.
    pub force: bool,
    /// Whether `force` is for the goals alone.
    pub only: bool,
    /// Whether a result counts only under this machine's software, wherever it was computed.
    pub needs_own_software: bool,
    /// Whether the pinned tasks among the goals are rebuilt.
    pub repin: bool,
}

impl From<Trust> for Mode {
    fn from(trust: Trust) -> Self {
        Self { trust, ..Self::default() }
    }
}

pub struct Results<'a> {
    pub plan: &'a Plan<'a>,
    pub store: &'a Store,
    /// The machine's own cache. It is `store`, except in an audit.
    pub home: &'a Store,
    pub mode: Mode,
    /// The goals and what they need, in order.
    pub wanted: Vec<TaskId>,
    /// The goals whose pins are rebuilt.
    pub repinned: Vec<TaskId>,
    pub given: Given<'a>,
    pub blobs: Arc<Blobs<'a>>,
    /// The result set's manifest, whether or not it is trusted.
    pub manifest: Manifest,
    pub committed: Committed<'a>,
    /// The tasks behind a published file that no part lists, and that the cache cannot account for.
    pub lack_their_part: HashSet<TaskId>,
    forced: HashSet<TaskId>,
    /// The keys that this process has computed. Only their results outrank committed ones.
    has_run: RwLock<HashSet<Digest>>,
    outranked: Outranked,
    /// The stages that run anew under this machine's software, so that no result under other software counts.
    renewed: RwLock<HashSet<usize>>,
}

impl<'a> Results<'a> {
    /// Reads the manifests, and the pins and input files that `goals` need.
    pub fn open(plan: &'a Plan, store: &'a Store, goals: &[TaskId], mode: Mode) -> Result<Self> {
        let spec = plan.spec;
        let repinned = Vec::from_iter(goals.iter().copied().filter(|&id| mode.repin && plan.tasks[id].pin.is_some()));
        if mode.repin && repinned.is_empty() {
            return Err(Error::input("none of the targets is a pinned stage")
                .hint("name the stage to rebuild: repro STAGE --repin"));
        }
        let manifest = Manifest::read(&spec.root, &spec.result_set)?;
        let blobs = Arc::new(Blobs::new(store));
        let mut given = Given::read(plan, blobs.clone(), goals, &repinned)?;
        if !mode.force {
            given.resume(&repinned)?;
        }
        let wanted = plan.ancestry(goals, |id| given.pins.contains_key(&id));
        let forces_all = mode.force && !mode.only && !plan.is_narrowed();
        let forced = if forces_all {
            &wanted[..]
        } else if mode.force {
            goals
        } else {
            &[]
        }
        .iter()
        .copied()
        .collect();

        let trust = if mode.repin || forces_all { Trust::Cache } else { mode.trust };
        let has_base = trust == Trust::All && spec.result_set != spec.profile;
        let base = has_base.then(|| Manifest::read(&spec.root, &spec.profile)).transpose()?;
        let trusted = Vec::from_iter([&manifest].into_iter().chain(&base).filter(|_| trust != Trust::Cache));
        let mut results = Self {
            committed: Committed::new(plan, &trusted, blobs.clone())?,
            mode: Mode { trust, ..mode },
            lack_their_part: HashSet::new(),
            has_run: RwLock::default(),
            outranked: Outranked::new(),
            renewed: RwLock::default(),
            home: store,
            plan,
            store,
            wanted,
            repinned,
            given,
            blobs,
            manifest,
            forced,
        };
        if trust != Trust::Cache {
            results.outranked = outranked::read(store.folder());
            results.lack_their_part = results.behind_unlisted_files();
        }
        Ok(results)
    }

    /// The result of `recipe`: the one that this process has computed, or else the committed one, or else the cache's.
    pub fn find(&self, id: TaskId, recipe: &Recipe) -> Option<TaskOutput> {
        let key = recipe.key();
        let committed = self.committed.find(id, recipe, key).filter(|known| self.stands(id, key, known));
        if self.mode.trust == Trust::Manifest {
            // If the manifest lists this task under another key, an equal task of another name cannot vouch for it.
            let is_own = |known: &TaskOutput| {
                self.committed.named(id).is_none_or(|it| it.entry().key == known.computed_key().into())
            };
            return committed.filter(is_own);
        }
        let has_run = self.has_run(key);
        let standing = || {
            let all = self.runs(key).filter(|known| known.fits_the_files() && self.stands(id, key, known));
            all.min_by_key(|known| known.changes().len())
        };
        match (if has_run { self.runs(key).next() } else { standing() }, committed) {
            _ if self.is_forced(id) && !has_run => None,
            // The listed result stays as it is if the cache agrees. Otherwise running a sample would change the manifest.
            (Some(stored), Some(committed)) if stored.digest == committed.digest => Some(match committed.carried {
                Some(_) => TaskOutput { carried: committed.carried, seen: committed.seen, ..stored },
                None if has_run => stored,
                None => TaskOutput { key: committed.key, seen: committed.seen, ..stored },
            }),
            (stored, _) if has_run => stored,
            (stored, committed) => committed.or_else(|| stored.filter(|it| self.may_serve(id, it.key, it.digest))),
        }
    }

    /// Whether a result that fits the files counts under this machine's software. One that was made elsewhere does. One
    /// that was made here does not after an upgrade.
    pub fn stands(&self, id: TaskId, declared: Digest, known: &TaskOutput) -> bool {
        let changes = known.changes();
        changes.is_empty() || !(self.is_renewed(id) || self.is_upgraded(declared, known, &changes))
    }

    pub fn is_upgraded(&self, declared: Digest, known: &TaskOutput, changes: &[Changed]) -> bool {
        let outcomes = self.home.runs(declared).into_iter().map(|(_, outcome)| outcome);
        let seen =
            Vec::from_iter(outcomes.chain(self.home.outcome(known.computed_key())).flat_map(|it| self.home.seen(&it)));
        let was_here = |was: &Read| !self.home.foreign.holds(was) && seen.iter().any(|it| it.reads.items.contains(was));
        changes.iter().any(|change| was_here(&change.was))
    }

    pub fn is_renewed(&self, id: TaskId) -> bool {
        let renewed = self.renewed.read().unwrap_or_else(PoisonError::into_inner);
        self.mode.needs_own_software || renewed.contains(&self.plan.tasks[id].stage)
    }

    /// Lets the stage run anew under this machine's software. Returns false if it does so already.
    pub fn renew(&self, stage: usize) -> bool {
        self.renewed.write().unwrap_or_else(PoisonError::into_inner).insert(stage)
    }

    /// Whether a cached `output` counts for a task that no manifest lists under `key`.
    pub fn may_serve(&self, id: TaskId, key: Digest, output: Digest) -> bool {
        // The missing part may hold a correction of what a program gave here.
        let is_doubtful = self.plan.tasks[id].shared.is_program && self.lack_their_part.contains(&id);
        !(is_doubtful || self.committed.index.is_disputed(key) || self.outranked.contains(&(key, output)))
    }

    pub fn is_forced(&self, id: TaskId) -> bool {
        self.forced.contains(&id)
    }

    pub fn is_pinned(&self, id: TaskId) -> bool {
        self.given.pins.contains_key(&id)
    }

    pub fn has_run(&self, key: Digest) -> bool {
        self.has_run.read().unwrap_or_else(PoisonError::into_inner).contains(&key)
    }

    /// Notes that the recipe with the key `declared` has run, and that its result is in the cache.
    pub fn note_run(&self, declared: Digest) {
        let latest = self.runs(declared).next();
        latest.iter().flat_map(|known| &known.seen).for_each(|seen| self.store.foreign.note(seen));
        let keys = latest.map(|known| known.key).into_iter().chain([declared]);
        self.has_run.write().unwrap_or_else(PoisonError::into_inner).extend(keys);
    }

    /// The cache's results of the recipe with the key `declared`, whether or not they count. The latest is first.
    pub fn runs(&self, declared: Digest) -> impl Iterator<Item = TaskOutput> {
        self.store.runs(declared).into_iter().map(|(key, outcome)| TaskOutput::of_outcome(self.store, key, &outcome))
    }

    /// The latest of those that is as this machine would make it now.
    pub fn stored(&self, declared: Digest) -> Option<TaskOutput> {
        self.runs(declared).find(|known| self.has_run(known.key) || known.changes().is_empty())
    }

    /// The cache's record of the output.
    pub fn outcome_of(&self, known: &TaskOutput) -> Option<Arc<Outcome>> {
        self.store.outcome_giving(known.key, known.digest)
    }

    fn behind_unlisted_files(&self) -> HashSet<TaskId> {
        let is_unlisted = |file: &PublishedFile| {
            let made_it = |outcome: &Arc<Outcome>| outcome.contents.file(&file.name) == Some(file.digest);
            self.committed.index.with_key(file.key).next().is_none()
                && !self.store.outcome(file.key).is_some_and(|it| made_it(&it))
        };
        let paths: HashSet<&str> =
            self.manifest.files.iter().filter(|(_, file)| is_unlisted(file)).map(|(path, _)| path.as_str()).collect();
        let is_among = |(_, path): &(String, String)| {
            paths.contains(path.as_str()) || (path.ends_with('/') && paths.iter().any(|file| file.starts_with(path)))
        };
        let publishes = |&id: &TaskId| !self.is_pinned(id) && self.plan.tasks[id].publish.iter().any(is_among);
        let publishers = Vec::from_iter(self.wanted.iter().copied().filter(publishes));
        HashSet::from_iter(self.plan.ancestry(&publishers, |_| false))
    }

    /// Notes the cached results that differ from listed ones, before a run's own take their place in the manifest.
    pub fn note_outranked(&self, outputs: &[Option<TaskOutput>]) -> Result<()> {
        let mut outranked = self.outranked.clone();
        for (id, known) in outputs.iter().enumerate().filter_map(|(id, known)| Some((id, known.as_ref()?))) {
            outranked.remove(&(known.key, known.digest));
            if !self.has_run(known.key) && self.committed.index.with_key(known.computed_key()).next().is_some() {
                continue;
            }
            let Some(listed) = self.committed.named(id).map(Listed::entry) else { continue };
            let history = self.store.history(&self.plan.stage_of(id).name, &self.plan.tasks[id].coordinates);
            let results = history.iter().map(|record| (record.key(), record.contents.digest()));
            outranked.extend(
                results
                    .filter(|&(key, output)| key != known.key && listed.key == key.into() && listed.output != output),
            );
        }
        if outranked == self.outranked { Ok(()) } else { outranked::write(self.store.folder(), &outranked) }
    }
}
