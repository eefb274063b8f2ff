//! What is known without running anything: input files, pins, the cache and committed results.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::{Arc, PoisonError, RwLock},
};

use calibo_base::{Error, Result};
use serde_json::json;

use crate::{
    blob::Blob,
    coordinates::Coordinates,
    data::{self, Data, DataSource},
    digest::Digest,
    manifest::{
        Carried, Listed, Lookup, Manifest, PublishedFile,
        part::{Entry, ShortKey},
    },
    pin,
    plan::{Plan, Source, TaskId},
    recipe::{Contents, Recipe},
    snapshot::Snapshot,
    store::{
        Outcome, Store,
        outranked::{self, Outranked},
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Stored,
    Pinned,
    /// A manifest vouches for it.
    Committed,
}

/// A task's output.
#[derive(Debug, Clone)]
pub struct TaskOutput {
    pub key: Digest,
    pub digest: Digest,
    /// The available files. For a committed result, these are only the ones that are published or kept in a part.
    pub contents: Arc<Contents>,
    pub is_whole: bool,
    pub origin: Origin,
    pub carried: Option<Arc<Carried>>,
}

impl TaskOutput {
    pub fn new(key: Digest, contents: Arc<Contents>, origin: Origin) -> Self {
        Self { key, digest: contents.digest(), contents, is_whole: true, origin, carried: None }
    }

    /// The key that it was computed under, or `None` if it came from `Ledger::outdated` and has no known key.
    pub fn whole_key(&self) -> Option<Digest> {
        Some(self.computed_key()).filter(|&key| key != self.digest)
    }

    /// Its key under the code that computed it.
    pub fn computed_key(&self) -> Digest {
        self.carried.as_ref().map_or(self.key, |carried| carried.key)
    }
}

/// Every task's output so far, by id.
pub type Outputs = Vec<Option<TaskOutput>>;

pub struct Ledger<'a> {
    pub plan: &'a Plan<'a>,
    pub store: &'a Store,
    /// The goals and what they need, in order.
    pub wanted: Vec<TaskId>,
    pub manifest: Manifest,
    /// The committed results that are trusted. It is empty until `trusting` or `trusting_manifests` is called.
    pub committed: Lookup,
    /// For each pin in use, its output and the code that has changed since it was made.
    pub pins: BTreeMap<TaskId, (TaskOutput, Vec<String>)>,
    /// The tasks that a pin's parts already hold, while that pin is being rebuilt. They are in `pins` too.
    pub resumed: BTreeMap<TaskId, Listed>,
    /// The tasks that have no key here, because a file or a tool is missing.
    pub unavailable: BTreeMap<TaskId, Error>,
    /// Each input file and folder as it was when the run began, by the id of its source.
    data: HashMap<(String, bool), Data>,
    /// The bytes that are known outside the cache.
    blobs: RwLock<HashMap<Digest, Blob>>,
    /// The published files that match their manifest, by the key of their task.
    published: HashMap<ShortKey, Vec<(String, Digest, bool)>>,
    /// The files of the outputs that a trusted manifest spells out, by the output's digest.
    spelt_out: HashMap<Digest, Arc<Contents>>,
    /// The keys that this process has computed. Only their results outrank committed ones.
    has_run: RwLock<HashSet<Digest>>,
    outranked: Outranked,
    /// The tasks behind a published file that no part lists, and that the cache cannot account for.
    pub lack_their_part: HashSet<TaskId>,
}

impl<'a> Ledger<'a> {
    /// Reads the manifest, pins and input files. A pin stands in for its task, unless the task is in `repin`.
    pub fn new(plan: &'a Plan, store: &'a Store, goals: &[TaskId], repin: &[TaskId]) -> Result<Self> {
        let is_pinned = |id: TaskId| plan.tasks[id].pin.is_some() && !repin.contains(&id);
        let manifest = Manifest::read(&plan.spec.root, &plan.spec.result_set)?;
        let mut ledger = Self { wanted: plan.ancestry(goals, is_pinned), ..Self::of_manifest(plan, store, manifest) };
        for id in ledger.wanted.clone() {
            if is_pinned(id) {
                let pin::Pinned { record, bytes, changed_code } = pin::load(plan, id)?;
                let known = TaskOutput::new(record.graph, ledger.hold([(record.name, bytes)]), Origin::Pinned);
                ledger.pins.insert(id, (known, changed_code));
            } else if let Some(error) = ledger.read_files(id).err().or_else(|| plan.tasks[id].missing.clone()) {
                ledger.unavailable.insert(id, error);
            }
        }
        Ok(ledger)
    }

    /// A ledger that wants no task, and has read nothing but `manifest`.
    pub fn of_manifest(plan: &'a Plan, store: &'a Store, manifest: Manifest) -> Self {
        Self {
            plan,
            store,
            wanted: Vec::new(),
            manifest,
            committed: Lookup::default(),
            pins: BTreeMap::new(),
            resumed: BTreeMap::new(),
            unavailable: BTreeMap::new(),
            data: HashMap::new(),
            blobs: RwLock::default(),
            published: HashMap::new(),
            spelt_out: HashMap::new(),
            has_run: RwLock::default(),
            outranked: Outranked::new(),
            lack_their_part: HashSet::new(),
        }
    }

    fn read_files(&mut self, id: TaskId) -> Result<()> {
        for source in self.plan.tasks[id].files() {
            if !self.data.contains_key(&source.id()) {
                let data = source.read(&self.plan.spec.root, |blob| self.keep(blob));
                let data = data.and_then(|data| data.ok_or_else(|| source.missing()));
                self.data.insert(source.id(), data.map_err(|error| error.at(&source.place))?);
            }
        }
        Ok(())
    }

    pub fn data(&self, source: &DataSource) -> Option<&Data> {
        self.data.get(&source.id())
    }

    /// The task's input files and folders that could be read.
    pub fn data_of(&self, id: TaskId) -> impl Iterator<Item = (&DataSource, &Data)> {
        self.plan.tasks[id].files().filter_map(|source| Some((source, self.data(source)?)))
    }

    /// Fails if a wanted task lacks a file or a tool.
    pub fn require_available(&self) -> Result<()> {
        self.unavailable.values().next().cloned().map_or(Ok(()), Err)
    }

    /// Lets `blob` find these bytes. A copy in memory is preferred, since nothing can change it.
    fn keep(&self, blob: Blob) {
        let mut blobs = self.blobs.write().unwrap_or_else(PoisonError::into_inner);
        if !blobs.get(&blob.digest).is_some_and(Blob::is_held) {
            blobs.insert(blob.digest, blob);
        }
    }

    /// Keeps named files in memory.
    fn hold(&self, files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Arc<Contents> {
        let hold = |(name, bytes): (String, Vec<u8>)| {
            let blob = Blob::held(bytes);
            let entry = (name, blob.digest);
            self.keep(blob);
            entry
        };
        Arc::new(Contents(files.into_iter().map(hold).collect()))
    }

    /// Lets the parts beside the pins in `repin` stand in for the tasks that they hold.
    pub fn resuming(mut self, repin: &[TaskId]) -> Result<Self> {
        for (id, key, listed) in pin::finished_tasks(&self, repin)? {
            let known = TaskOutput::new(key, self.hold(listed.entry().files.clone()), Origin::Pinned);
            self.pins.insert(id, (known, Vec::new()));
            self.resumed.insert(id, listed);
        }
        self.wanted = self.plan.ancestry(&self.plan.goals, |id| self.pins.contains_key(&id));
        Ok(self)
    }

    /// Trusts the manifests of this result set and of its profile. What they list outranks the cache.
    pub fn trusting_manifests(self) -> Result<Self> {
        let spec = self.plan.spec;
        let base = (spec.result_set != spec.profile).then(|| Manifest::read(&spec.root, &spec.profile)).transpose()?;
        self.trusting(base.as_ref())
    }

    /// Trusts this result set's manifest first, and `other` second.
    pub fn trusting(mut self, other: Option<&Manifest>) -> Result<Self> {
        let manifests = || [&self.manifest].into_iter().chain(other);
        let mut published = HashMap::<ShortKey, Vec<_>>::new();
        for (path, file) in manifests().flat_map(Manifest::known_files) {
            let path = self.plan.spec.root.join(path);
            if !self.store.holds(file.digest) {
                let present = path.is_file().then(|| Snapshot::of(&path)).transpose()?.flatten();
                let Some(Snapshot { blob, .. }) = present.filter(|it| it.blob.digest == file.digest) else { continue };
                self.keep(blob);
            }
            published.entry(file.key.into()).or_default().push((file.name.clone(), file.digest, file.executable));
        }
        let outputs = manifests().flat_map(|manifest| &manifest.outputs);
        self.spelt_out = outputs.map(|contents| (contents.digest(), Arc::new(contents.clone()))).collect();
        self.committed = Lookup::new(manifests());
        self.published = published;
        self.outranked = outranked::read(self.store.folder());
        self.lack_their_part = self.behind_unlisted_files();
        Ok(self)
    }

    fn behind_unlisted_files(&self) -> HashSet<TaskId> {
        let is_unlisted = |file: &PublishedFile| {
            let made_it = |outcome: &Arc<Outcome>| outcome.contents.file(&file.name) == Some(file.digest);
            self.committed.with_key(file.key).next().is_none()
                && !self.store.outcome(file.key).is_some_and(|it| made_it(&it))
        };
        let paths: HashSet<&str> =
            self.manifest.files.iter().filter(|(_, file)| is_unlisted(file)).map(|(path, _)| path.as_str()).collect();
        let is_among = |(_, path): &(String, String)| {
            paths.contains(path.as_str()) || (path.ends_with('/') && paths.iter().any(|file| file.starts_with(path)))
        };
        let publishes = |&id: &TaskId| !self.pins.contains_key(&id) && self.plan.tasks[id].publish.iter().any(is_among);
        let publishers = Vec::from_iter(self.wanted.iter().copied().filter(publishes));
        if publishers.is_empty() {
            HashSet::new()
        } else {
            HashSet::from_iter(self.plan.ancestry(&publishers, |_| false))
        }
    }

    /// Notes the cached results that differ from listed ones, before a run's own take their place in the manifest.
    pub fn note_outranked(&self, outputs: &[Option<TaskOutput>]) -> Result<()> {
        let mut outranked = self.outranked.clone();
        for (id, known) in outputs.iter().enumerate().filter_map(|(id, known)| Some((id, known.as_ref()?))) {
            outranked.remove(&(known.key, known.digest));
            if !self.has_run(known.key) && self.committed.with_key(known.computed_key()).next().is_some() {
                continue;
            }
            let Some(listed) = self.committed.named(self.plan, id).map(Listed::entry) else { continue };
            let history = self.store.history(&self.plan.stage_of(id).name, &self.plan.tasks[id].coordinates);
            let results = history.iter().map(|record| (record.recipe.key(), record.contents.digest()));
            outranked.extend(
                results
                    .filter(|&(key, output)| key != known.key && listed.key == key.into() && listed.output != output),
            );
        }
        if outranked == self.outranked { Ok(()) } else { outranked::write(self.store.folder(), &outranked) }
    }

    /// Makes the files of a result in another cache available, and returns them.
    pub fn borrow(&self, cache: &Store, known: &TaskOutput) -> Option<Arc<Contents>> {
        let contents = cache.outcome_giving(known.key, known.digest)?.contents.clone();
        contents.files().try_for_each(|(_, digest)| cache.blob(digest).map(|blob| self.keep(blob))).ok()?;
        Some(contents)
    }

    /// The contents of a source of the task `id`, if they are known.
    pub fn contents(&self, id: TaskId, source: &Source, outputs: &[Option<TaskOutput>]) -> Option<Arc<Contents>> {
        match source {
            Source::Task(input) => {
                outputs[*input].as_ref().filter(|known| known.is_whole).map(|known| known.contents.clone())
            }
            Source::File(file) => self.data(file).map(|data| data.contents.clone()),
            Source::Graph(text) => {
                let carried = self.carried_behind(id, outputs).map(|json| ("carried.json".to_owned(), json));
                Some(self.hold(carried.into_iter().chain([("graph.json".to_owned(), text.to_vec())])))
            }
        }
    }

    /// The JSON summary of the carried results that the report `id` depends on, or `None` if there are none.
    fn carried_behind(&self, id: TaskId, outputs: &[Option<TaskOutput>]) -> Option<Vec<u8>> {
        let behind = self.plan.ancestry(&[id], |id| self.pins.contains_key(&id));
        let carried =
            behind.iter().filter(|&&other| other != id).filter_map(|&id| outputs[id].as_ref()?.carried.as_ref());
        let (keys, classes): (BTreeSet<_>, BTreeSet<_>) = carried.map(|task| (task.key, &task.evidence)).unzip();
        let checked: usize = classes.iter().map(|evidence| evidence.checked).sum();
        let summary = json!({ "tasks": keys.len(), "classes": classes.len(), "checked": checked });
        (!keys.is_empty()).then(|| summary.to_string().into_bytes())
    }

    pub fn blob(&self, digest: Digest) -> Result<Blob> {
        let outside = self.blobs.read().unwrap_or_else(PoisonError::into_inner).get(&digest).cloned();
        outside.filter(|blob| blob.is_held() || !self.store.holds(digest)).map_or_else(|| self.store.blob(digest), Ok)
    }

    pub fn read(&self, digest: Digest) -> Result<Arc<[u8]>> {
        self.blob(digest)?.read()
    }

    /// The task's recipe, or `None` if the task is unavailable or the output of one of its inputs is still unknown.
    pub fn recipe(&self, id: TaskId, outputs: &[Option<TaskOutput>]) -> Option<Recipe> {
        let task = &self.plan.tasks[id];
        let none = Coordinates::default();
        if self.unavailable.contains_key(&id) {
            return None;
        }
        let mut inputs = Vec::with_capacity(task.inputs.len());
        for connection in &task.inputs {
            let entries = connection.sources.iter().map(|source| match source {
                Source::Task(input) => Some((outputs[*input].as_ref()?.digest, &self.plan.tasks[*input].coordinates)),
                Source::File(file) => Some((self.data(file)?.contents_digest, &file.coordinates)),
                Source::Graph(_) => Some((self.contents(id, source, outputs)?.digest(), &none)),
            });
            let entries = entries.collect::<Option<Vec<_>>>()?;
            inputs.push((
                connection.port.to_string(),
                if connection.gathers { Digest::of(&entries) } else { entries[0].0 },
            ));
        }
        inputs.extend(task.replicate().map(|replicate| ("\0replicate".to_owned(), replicate)));
        Some(Recipe {
            operation: self.plan.stage_of(id).operation.clone(),
            params: task.params.clone(),
            inputs,
            code: task.code.digest,
        })
    }

    /// The digest of each file and pin that `tasks` read, by its path.
    pub fn data_read_by(&self, tasks: impl IntoIterator<Item = TaskId>) -> data::Listing {
        let (mut listing, mut seen) = (data::Listing::new(), HashSet::new());
        for source in tasks.into_iter().flat_map(|id| self.plan.tasks[id].sources()) {
            match source {
                Source::File(file) if seen.insert(&file.path) => {
                    listing.extend(self.data(file).into_iter().flat_map(|data| data.listing.clone()));
                }
                Source::Task(id) => listing.extend(
                    self.plan.tasks[*id].pin.clone().zip(self.pins.get(id).map(|(known, _)| known.contents.0[0].1)),
                ),
                _ => {}
            }
        }
        listing
    }

    /// The result of `recipe`: the one that this process has computed, or else the committed one, or else the cache's.
    pub fn find(&self, id: TaskId, recipe: &Recipe) -> Option<TaskOutput> {
        self.find_keyed(id, recipe, recipe.key())
    }

    /// Like `find`, for a caller that has the recipe's key already.
    pub fn find_keyed(&self, id: TaskId, recipe: &Recipe, key: Digest) -> Option<TaskOutput> {
        match (self.stored(key), self.committed_under(id, recipe, key)) {
            // A carried result stays carried if the cache agrees. Otherwise running a sample would change the manifest.
            (Some(stored), Some(committed)) if stored.digest == committed.digest => {
                Some(TaskOutput { carried: committed.carried, ..stored })
            }
            (stored, _) if self.has_run(key) => stored,
            (_, None) if self.committed.is_disputed(key) => None,
            // The missing part may hold a correction of what a program gave here.
            (_, None) if self.plan.tasks[id].is_program && self.lack_their_part.contains(&id) => None,
            (stored, committed) => committed.or(stored.filter(|it| !self.outranked.contains(&(key, it.digest)))),
        }
    }

    pub fn has_run(&self, key: Digest) -> bool {
        self.has_run.read().unwrap_or_else(PoisonError::into_inner).contains(&key)
    }

    pub fn note_run(&self, key: Digest) {
        self.has_run.write().unwrap_or_else(PoisonError::into_inner).insert(key);
    }

    /// The result of `recipe` that a manifest lists as current or carried.
    pub fn find_committed(&self, id: TaskId, recipe: &Recipe) -> Option<TaskOutput> {
        self.committed_under(id, recipe, recipe.key())
    }

    fn committed_under(&self, id: TaskId, recipe: &Recipe, key: Digest) -> Option<TaskOutput> {
        if let Some(listed) = self.committed.result(self.plan, id, key) {
            return Some(self.listed(key, listed.entry()));
        }
        let carried = self.committed.carried(recipe, &self.plan.tasks[id].code)?;
        Some(TaskOutput {
            carried: Some(Arc::new(carried.clone())),
            ..self.listed(carried.key, carried.listed.entry())
        })
    }

    pub fn stored(&self, key: Digest) -> Option<TaskOutput> {
        self.store.outcome(key).map(|outcome| TaskOutput::new(key, outcome.contents.clone(), Origin::Stored))
    }

    /// A listed result whose recipe is no longer known. Its output's digest stands in for its full key.
    pub fn outdated(&self, entry: &Entry) -> TaskOutput {
        self.listed(entry.output, entry)
    }

    /// The result that `entry` lists under `key`, with as many of its files as are available.
    pub fn listed(&self, key: Digest, entry: &Entry) -> TaskOutput {
        if let Some(outcome) = self.store.outcome_giving(key, entry.output) {
            return TaskOutput::new(key, outcome.contents.clone(), Origin::Stored);
        }
        let contents = match self.published.get(&entry.key) {
            Some(files) if entry.files.is_empty() => Arc::new(self.published_part(files, entry)),
            _ => self.hold(entry.files.clone()),
        };
        let at_hand = TaskOutput::new(key, contents, Origin::Committed);
        TaskOutput { digest: entry.output, is_whole: at_hand.digest == entry.output, ..at_hand }
    }

    /// Those of the published `files` that belong to `entry`. Another result set may hold other bytes under its key.
    fn published_part(&self, files: &[(String, Digest, bool)], entry: &Entry) -> Contents {
        let all = self.spelt_out.get(&entry.output);
        let mut names = HashSet::new();
        let own = files.iter().filter(|(name, digest, _)| all.is_none_or(|all| all.file(name) == Some(*digest)));
        let part = Contents::new(own.filter(|(name, ..)| names.insert(name)).cloned());
        // git merges line by line, and may pair one side's key with the other side's file.
        let is_doubtful = all.is_none() && self.committed.is_merged(entry.key) && part.digest() != entry.output;
        if is_doubtful { Contents::new([]) } else { part }
    }

    /// The name and digest of every file of the output, if they are known. Not all of their bytes may be here.
    pub fn all_files(&self, known: &TaskOutput) -> Option<Arc<Contents>> {
        if known.is_whole { Some(known.contents.clone()) } else { self.spelt_out.get(&known.digest).cloned() }
    }

    /// The cache's record of the output.
    pub fn outcome_of(&self, known: &TaskOutput) -> Option<Arc<Outcome>> {
        self.store.outcome_giving(known.key, known.digest)
    }
}
