//! Tasks and their edges.

use std::{collections::HashSet, ops::Range, sync::Arc};

use calibo_base::{Error, Place, Result};

use super::params::{Shared, select};
use crate::{
    coordinates::Coordinates,
    inputs::{data::DataSource, found},
    key::{code::Operations, digest::Digest, recipe::Contents},
    operation::Operation,
    spec::{Spec, leniency::Leniency, node::Node, resources::Resources, template},
};

/// An index into `Plan::tasks`. A task's inputs always have smaller ids than the task.
pub type TaskId = usize;

pub struct Plan<'a> {
    pub spec: &'a Spec,
    pub operations: &'a Operations,
    /// The stages, each listed after those that it takes inputs from.
    pub stages: Vec<PlannedStage>,
    pub tasks: Vec<Task>,
    /// The targets and stages that were asked for. `goals` holds their tasks.
    pub targets: Vec<String>,
    pub goals: Vec<TaskId>,
}

pub struct PlannedStage {
    pub name: String,
    pub operation: String,
    pub place: Place,
    pub tasks: Range<TaskId>,
    /// Whether its outputs are committed in parts, so that a long computation can go on from them.
    pub is_in_parts: bool,
}

pub struct Task {
    /// An index into `Plan::stages`.
    pub stage: usize,
    pub coordinates: Coordinates,
    /// Its coordinates as the matrix spells them, if one is a whole float such as `1.0`.
    pub(super) written: Option<Box<Coordinates>>,
    /// Its place in the order in which the matrix lists the stage's tasks.
    pub(super) position: u32,
    pub shared: Arc<Shared>,
    /// The value of its operation's identity, as JSON.
    pub(super) identity: Box<str>,
    pub inputs: Vec<Connection>,
    pub resources: Resources,
    pub leniency: Option<Box<Leniency>>,
    /// Its coordinates on the axes that neither its parameters nor its inputs refer to, at any remove. A program's
    /// values of `each` count among them.
    pub unnamed: Coordinates,
    /// Each file or folder of its artifact that is published, with its path in the project. A folder's ends in `/`.
    pub publish: Vec<(String, String)>,
    pub pin: Option<String>,
}

/// A port and the sources that feed it.
pub struct Connection {
    pub port: Box<str>,
    /// Whether the port takes many inputs. If so, their coordinates are in the task's key.
    pub gathers: bool,
    pub sources: Vec<Source>,
}

#[derive(Debug, Clone)]
pub enum Source {
    Task(TaskId),
    File(Arc<DataSource>),
    /// The text of `graph.json`.
    Graph(Arc<Vec<u8>>),
}

impl Task {
    /// Its coordinates as the matrix spells them.
    pub(super) fn as_written(&self) -> &Coordinates {
        self.written.as_deref().unwrap_or(&self.coordinates)
    }

    /// The operation's settings, as canonical JSON.
    pub fn params(&self) -> Arc<str> {
        self.shared.params(&self.identity)
    }

    /// Whether it is a report. A report reads the graph, and so says what has been carried.
    pub fn is_report(&self) -> bool {
        self.sources().any(|source| matches!(source, Source::Graph(_)))
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs.iter().flat_map(|connection| &connection.sources)
    }

    pub fn upstream(&self) -> impl Iterator<Item = TaskId> {
        self.sources().filter_map(|source| if let Source::Task(id) = source { Some(*id) } else { None })
    }

    pub fn files(&self) -> impl Iterator<Item = &DataSource> {
        self.sources().filter_map(|source| if let Source::File(file) = source { Some(&**file) } else { None })
    }

    /// What tells a program's replicates apart, which are tasks that differ only on an axis that nothing names.
    pub fn replicate(&self) -> Option<Digest> {
        (self.shared.is_program && !self.unnamed.0.is_empty()).then(|| Digest::of(&self.unnamed))
    }

    /// Whether it publishes `path`, or a folder that holds it.
    pub fn publishes(&self, path: &str) -> bool {
        self.publish.iter().any(|(_, own)| own == path || (own.ends_with('/') && path.starts_with(own.as_str())))
    }

    /// The name, the digest and the path of each file of `contents` that it publishes.
    pub fn published<'a>(&'a self, contents: &'a Contents) -> Vec<(&'a str, Digest, String)> {
        let mut files = Vec::new();
        for (name, path) in &self.publish {
            if path.ends_with('/') {
                let within = |(file, digest): (&'a str, Digest)| {
                    Some((file, digest, format!("{path}{}", file.strip_prefix(name.as_str())?)))
                };
                files.extend(contents.files().filter_map(within));
            } else {
                files.extend(contents.file(name).map(|digest| (name.as_str(), digest, path.clone())));
            }
        }
        files
    }
}

impl Plan<'_> {
    pub fn stage_of(&self, id: TaskId) -> &PlannedStage {
        &self.stages[self.tasks[id].stage]
    }

    pub fn name(&self, id: TaskId) -> String {
        self.tasks[id].coordinates.name_in(&self.stage_of(id).name)
    }

    /// The task's parameters as the TOML gives them.
    pub fn written_params(&self, id: TaskId) -> Result<Node> {
        let (task, stage) = (&self.tasks[id], &self.spec.stages[&self.stage_of(id).name]);
        template::resolve(&stage.params, &stage.vars, task.as_written())
    }

    /// Builds the task's operation. It lives for one run, and so does any process that it starts.
    pub fn operation(&self, id: TaskId) -> Result<Box<dyn Operation>> {
        let selected = select(&self.spec.stages[&self.stage_of(id).name], &self.written_params(id)?, self.operations)?;
        if self.tasks[id].params() != found::keyed(selected.settings.to_string().into()) {
            return Err(Error::input("its settings have changed since this run began").hint("run the command again"));
        }
        Ok(selected.component)
    }

    /// The tasks among the sorted `ids`, stage by stage.
    pub fn by_stage<'i>(&self, ids: &'i [TaskId]) -> impl Iterator<Item = &'i [TaskId]> {
        ids.chunk_by(|&a, &b| self.tasks[a].stage == self.tasks[b].stage)
    }

    /// Keeps only some of the goals. The plan then stands for no whole target.
    pub fn narrow(&mut self, goals: Vec<TaskId>) {
        self.goals = goals;
        self.targets.clear();
    }

    pub fn is_narrowed(&self) -> bool {
        self.targets.is_empty()
    }

    /// Lists `goals` and all that they depend on, in order. It skips the inputs of tasks for which `stop_at` is true.
    pub fn ancestry(&self, goals: &[TaskId], stop_at: impl Fn(TaskId) -> bool) -> Vec<TaskId> {
        let (mut reached, mut pending) = (HashSet::<TaskId>::from_iter(goals.iter().copied()), goals.to_vec());
        while let Some(id) = pending.pop() {
            if !stop_at(id) {
                pending.extend(self.tasks[id].upstream().filter(|&input| reached.insert(input)));
            }
        }
        let mut reached = Vec::from_iter(reached);
        reached.sort_unstable();
        reached
    }
}
