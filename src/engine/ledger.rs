//! What is known without running anything: input files, pins, the cache and committed results.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::Arc,
};

use super::{
    coordinates::Coordinates,
    digest::Digest,
    files::{self, MOST_BYTES},
    manifest::Manifest,
    pin,
    plan::{Plan, Source, TaskId},
    recipe::{Contents, Recipe},
    store::Store,
};
use crate::error::{Error, Result};

const GRAPH: &str = "graph.json";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Stored,
    Pinned,
    /// A manifest vouches for it.
    Committed,
}

/// A task's output.
#[derive(Debug, Clone)]
pub struct Known {
    pub key: Digest,
    pub digest: Digest,
    /// The files at hand, which for a committed result are only the published ones.
    pub contents: Arc<Contents>,
    pub is_whole: bool,
    pub origin: Origin,
}

impl Known {
    pub fn new(key: Digest, contents: Arc<Contents>, origin: Origin) -> Self {
        Self { key, digest: contents.digest(), contents, is_whole: true, origin }
    }
}

/// Every task's output so far, by id.
pub type Outputs = Vec<Option<Known>>;

pub struct Ledger<'a> {
    pub plan: &'a Plan<'a>,
    pub store: &'a Store,
    /// The goals and what they need, in order.
    pub wanted: Vec<TaskId>,
    pub manifest: Manifest,
    /// For each pin in use, the code that has changed since it was made.
    pub pins: BTreeMap<TaskId, (Known, Vec<String>)>,
    /// Each input file as it was when the run began. Tasks see these bytes, whatever happens to the file.
    pub files: HashMap<String, Arc<Contents>>,
    bytes: HashMap<Digest, Arc<[u8]>>,
    committed: HashMap<Digest, (Digest, Vec<(String, Digest)>)>,
}

impl<'a> Ledger<'a> {
    /// Pins stand in for their tasks, except for those in `repin`.
    pub fn new(plan: &'a Plan, store: &'a Store, goals: &[TaskId], repin: &[TaskId]) -> Result<Self> {
        let is_pinned = |id: TaskId| plan.tasks[id].pin.is_some() && !repin.contains(&id);
        let (wanted, manifest) =
            (plan.ancestry(goals, is_pinned), Manifest::read(&plan.spec.root, &plan.spec.result_set)?);
        let mut ledger = Self {
            plan,
            store,
            wanted,
            manifest,
            pins: BTreeMap::new(),
            files: HashMap::new(),
            bytes: HashMap::new(),
            committed: HashMap::new(),
        };
        for id in ledger.wanted.clone() {
            if is_pinned(id) {
                let pin::Pinned { record, bytes, changed_code } = pin::load(plan, id)?;
                let known = Known::new(record.graph, ledger.hold(record.name, bytes), Origin::Pinned);
                ledger.pins.insert(id, (known, changed_code));
                continue;
            }
            for source in plan.tasks[id].sources() {
                if let Source::Graph(text) = source {
                    ledger.hold(GRAPH.into(), text.to_vec());
                }
            }
            for (file, place) in plan.tasks[id].files() {
                if ledger.files.contains_key(file) {
                    continue;
                }
                let missing = || {
                    Error::input(format!("there is no file {file}"))
                        .hint("paths start from the folder of pipeline.toml")
                };
                let bytes =
                    files::read(&plan.spec.root.join(file), MOST_BYTES).and_then(|bytes| bytes.ok_or_else(missing));
                // The ending says how to read it, so it is in the key; the rest of the path is not.
                let name = format!(
                    "file.{}",
                    Path::new(file).extension().unwrap_or_default().to_string_lossy().to_lowercase()
                );
                let contents = ledger.hold(name, bytes.map_err(|error| error.at(place))?);
                ledger.files.insert(file.clone(), contents);
            }
        }
        Ok(ledger)
    }

    fn hold(&mut self, name: String, bytes: Vec<u8>) -> Arc<Contents> {
        let digest = Digest::of_bytes(&bytes);
        self.bytes.insert(digest, bytes.into());
        Arc::new(Contents(vec![(name, digest)]))
    }

    /// Takes the word of this result set's manifest, and of its profile's, for what the cache lacks.
    pub fn trusting_manifests(mut self) -> Result<Self> {
        let spec = self.plan.spec;
        let base = if spec.result_set == spec.profile {
            Manifest::default()
        } else {
            Manifest::read(&spec.root, &spec.profile)?
        };
        for manifest in [&base, &self.manifest] {
            for task in manifest.stages.values().flat_map(|stage| stage.tasks.values()) {
                self.committed.entry(task.key).or_insert((task.output, Vec::new()));
            }
            for (path, file) in manifest.files.iter().filter(|(_, file)| self.store.outcome(file.key).is_none()) {
                let bytes = files::read(&spec.root.join(path), MOST_BYTES)?
                    .filter(|bytes| Digest::of_bytes(bytes) == file.digest);
                if let (Some(bytes), Some((_, files))) = (bytes, self.committed.get_mut(&file.key)) {
                    self.bytes.insert(file.digest, bytes.into());
                    files.push((file.name.clone(), file.digest));
                    files.sort();
                    files.dedup_by(|a, b| a.0 == b.0);
                }
            }
        }
        Ok(self)
    }

    /// The contents of a source that is not a task.
    pub fn given(&self, source: &Source) -> Option<Arc<Contents>> {
        match source {
            Source::Task(_) => None,
            Source::File(file) => self.files.get(&file.0).cloned(),
            Source::Graph(text) => Some(Arc::new(Contents(vec![(GRAPH.into(), Digest::of_bytes(text))]))),
        }
    }

    pub fn read(&self, digest: Digest) -> Result<Arc<[u8]>> {
        self.bytes.get(&digest).cloned().map_or_else(|| self.store.read(digest).map(Arc::from), Ok)
    }

    /// `None` while the output of one of its inputs is unknown.
    pub fn recipe(&self, id: TaskId, outputs: &[Option<Known>]) -> Option<Recipe> {
        let (task, none) = (&self.plan.tasks[id], Coordinates::default());
        let mut inputs = Vec::with_capacity(task.inputs.len());
        for wire in &task.inputs {
            let entry = |source: &Source| match source {
                Source::Task(input) => Some((outputs[*input].as_ref()?.digest, &self.plan.tasks[*input].coordinates)),
                _ => Some((self.given(source)?.digest(), &none)),
            };
            let entries = wire.sources.iter().map(entry).collect::<Option<Vec<_>>>()?;
            inputs.push((wire.port.to_string(), if wire.gathers { Digest::of(&entries) } else { entries[0].0 }));
        }
        Some(Recipe {
            operation: self.plan.stage_of(id).operation.clone(),
            params: task.params.clone(),
            inputs,
            code: task.code.digest,
        })
    }

    pub fn stored(&self, key: Digest) -> Option<Known> {
        self.store.outcome(key).map(|outcome| Known::new(key, outcome.contents.clone(), Origin::Stored))
    }

    pub fn committed(&self, key: Digest) -> Option<Known> {
        let (digest, files) = self.committed.get(&key)?;
        let at_hand = Known::new(key, Arc::new(Contents(files.clone())), Origin::Committed);
        Some(Known { digest: *digest, is_whole: at_hand.digest == *digest, ..at_hand })
    }
}
