//! What tasks start from: the project's files and its pins. With the outputs of earlier tasks, they make a recipe.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use calibo_base::{Error, Result};
use serde_json::{Value, json};

use super::{
    Blobs, Origin, TaskOutput,
    manifest::{Listed, part::Bytes},
    output::software_of,
    pin,
};
use crate::{
    coordinates::Coordinates,
    inputs::data::{self, Data, DataSource},
    key::{
        digest::Digest,
        recipe::{Contents, FILE_NAMES, Recipe},
    },
    plan::{Plan, Source, TaskId},
};

/// A result that stands in for its task, whatever the code is now.
pub struct Pinned {
    pub output: TaskOutput,
    /// Whether code has changed since it was pinned.
    pub has_other_code: bool,
    /// Its place in the parts of a pin that is being rebuilt, if it comes from there.
    pub resumed: Option<Listed>,
}

pub struct Given<'a> {
    plan: &'a Plan<'a>,
    blobs: Arc<Blobs<'a>>,
    pub pins: BTreeMap<TaskId, Pinned>,
    /// The tasks that have no key here, because a file or a tool is missing.
    pub unavailable: BTreeMap<TaskId, Error>,
    /// Each input file and folder as it was when the run began, by the id of its source.
    data: HashMap<(String, bool), Data>,
}

impl<'a> Given<'a> {
    /// Reads the pins and the files that `goals` need. A pin stands in for its task, unless the task is in `repin`.
    pub fn read(plan: &'a Plan, blobs: Arc<Blobs<'a>>, goals: &[TaskId], repin: &[TaskId]) -> Result<Self> {
        let is_pinned = |id: TaskId| plan.tasks[id].pin.is_some() && !repin.contains(&id);
        let mut given = Self { plan, blobs, pins: BTreeMap::new(), unavailable: BTreeMap::new(), data: HashMap::new() };
        for id in plan.ancestry(goals, is_pinned) {
            if is_pinned(id) {
                let pin::Loaded { record, bytes, changed_code } = pin::load(plan, id)?;
                let output = TaskOutput::new(
                    record.graph,
                    given.blobs.hold([(record.name, Bytes(bytes.into()))]),
                    Origin::Pinned,
                );
                given.pins.insert(id, Pinned { output, has_other_code: !changed_code.is_empty(), resumed: None });
            } else if let Some(error) = given.read_files(id).err().or_else(|| plan.tasks[id].shared.missing.clone()) {
                given.unavailable.insert(id, error);
            }
        }
        Ok(given)
    }

    /// Lets the parts beside the pins in `repin` stand in for the tasks that they hold.
    pub fn resume(&mut self, repin: &[TaskId]) -> Result<()> {
        for (id, key, listed) in
            pin::finished_tasks(self.plan, repin, |source| Some(self.data(source)?.contents_digest))?
        {
            let output = TaskOutput::new(key, self.blobs.hold(listed.entry().files.clone()), Origin::Pinned);
            let output = TaskOutput { seen: listed.entry().seen.clone(), ..output };
            self.pins.insert(id, Pinned { output, has_other_code: false, resumed: Some(listed) });
        }
        Ok(())
    }

    fn read_files(&mut self, id: TaskId) -> Result<()> {
        for source in self.plan.tasks[id].files() {
            if !self.data.contains_key(&source.id()) {
                let data = source.read(&self.plan.spec.root, |blob| self.blobs.keep(blob));
                let data = data.and_then(|data| data.ok_or_else(|| source.missing()));
                self.data.insert(source.id(), data.map_err(|error| error.at(&source.place))?);
            }
        }
        Ok(())
    }

    pub fn data(&self, source: &DataSource) -> Option<&Data> {
        self.data.get(&source.id())
    }

    /// The name under which the task's program gets a single file. Other operations see only its extension.
    pub fn file_name<'s>(&self, id: TaskId, source: &'s DataSource) -> Option<&'s str> {
        let is_seen = self.plan.tasks[id].shared.is_program && !self.data(source)?.is_folder;
        Path::new(&source.path).file_name()?.to_str().filter(|_| is_seen)
    }

    /// The task's input files and folders that could be read.
    pub fn data_of(&self, id: TaskId) -> impl Iterator<Item = (&DataSource, &Data)> {
        self.plan.tasks[id].files().filter_map(|source| Some((source, self.data(source)?)))
    }

    /// Fails if a wanted task lacks a file or a tool.
    pub fn require_available(&self) -> Result<()> {
        self.unavailable.values().next().cloned().map_or(Ok(()), Err)
    }

    /// The contents of a source of the task `id`, if they are known.
    pub fn contents(&self, id: TaskId, source: &Source, outputs: &[Option<TaskOutput>]) -> Option<Arc<Contents>> {
        match source {
            Source::Task(input) => {
                outputs[*input].as_ref().filter(|known| known.is_whole).map(|known| known.contents.clone())
            }
            Source::File(file) => self.data(file).map(|data| data.contents.clone()),
            Source::Graph(text) => {
                let behind = self.plan.ancestry(&[id], |id| self.pins.contains_key(&id));
                let behind = behind.into_iter().filter(|&other| other != id);
                let behind = Vec::from_iter(behind.filter_map(|id| Some((id, outputs[id].as_ref()?))));
                let summaries = [("carried.json", carried(&behind)), ("software.json", self.software(&behind))];
                let files = summaries.into_iter().filter_map(|(name, it)| Some((name, it?.to_string().into_bytes())));
                let files = files.chain([("graph.json", text.to_vec())]);
                let files = BTreeMap::from_iter(files.map(|(name, bytes)| (name.to_owned(), Bytes(bytes.into()))));
                Some(self.blobs.hold(files))
            }
        }
    }

    /// The software that each stage's programs used, or `None` if none has run a program.
    fn software(&self, outputs: &[(TaskId, &TaskOutput)]) -> Option<Value> {
        let stages = outputs.chunk_by(|a, b| self.plan.tasks[a.0].stage == self.plan.tasks[b.0].stage);
        let of_stage = |outputs: &[(TaskId, &TaskOutput)]| {
            let software = software_of(outputs.iter().map(|(_, known)| *known));
            (!software.is_empty()).then(|| (&self.plan.stage_of(outputs[0].0).name, software))
        };
        Some(BTreeMap::from_iter(stages.filter_map(of_stage))).filter(|all| !all.is_empty()).map(|all| json!(all))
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
        let names = Vec::from_iter(task.files().filter_map(|file| self.file_name(id, file)));
        inputs.extend((!names.is_empty()).then(|| (FILE_NAMES.to_owned(), Digest::of(&names))));
        inputs.extend(task.replicate().map(|replicate| ("\0replicate".to_owned(), replicate)));
        Some(Recipe {
            operation: self.plan.stage_of(id).operation.clone(),
            params: task.params(),
            inputs,
            code: task.shared.code.digest,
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
                    self.plan.tasks[*id].pin.clone().zip(self.pins.get(id).map(|pin| pin.output.contents.0[0].1)),
                ),
                _ => {}
            }
        }
        listing
    }
}

/// A summary of the carried results among `outputs`, or `None` if there are none.
fn carried(outputs: &[(TaskId, &TaskOutput)]) -> Option<Value> {
    let carried = outputs.iter().filter_map(|(_, known)| known.carried.as_ref());
    let (keys, classes): (BTreeSet<_>, BTreeSet<_>) = carried.map(|task| (task.key, &task.evidence)).unzip();
    let checked: usize = classes.iter().map(|evidence| evidence.checked).sum();
    (!keys.is_empty()).then(|| json!({ "tasks": keys.len(), "classes": classes.len(), "checked": checked }))
}
