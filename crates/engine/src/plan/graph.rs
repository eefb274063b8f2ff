//! Tasks and their edges.

use std::{ops::Range, sync::Arc};

use calibo_base::{Error, Place};

use crate::{
    code::{Code, Operations},
    coordinates::Coordinates,
    data::DataSource,
    digest::Digest,
    leniency::Leniency,
    operation::Operation,
    recipe::Contents,
    resources::Resources,
    spec::Spec,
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
    pub operation: Box<dyn Operation>,
    /// The operation's settings, as canonical JSON.
    pub params: Arc<str>,
    pub code: Arc<Code>,
    /// The timing class. Tasks of one stage that run the same code share it, as they take about equally long.
    pub class: Digest,
    pub inputs: Vec<Connection>,
    pub resources: Resources,
    pub leniency: Option<Box<Leniency>>,
    /// Whether it runs a user's program, which may be random.
    pub is_program: bool,
    /// Its coordinates on the axes that neither its parameters nor its inputs refer to, at any remove.
    pub unnamed: Coordinates,
    /// Each file or folder of its artifact that is published, with its path in the project. A folder's ends in `/`.
    pub publish: Vec<(String, String)>,
    pub pin: Option<String>,
    /// The error to give if this machine lacks a file or a tool that the task's program needs.
    pub missing: Option<Error>,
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
        (self.is_program && !self.unnamed.0.is_empty()).then(|| Digest::of(&self.unnamed))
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
        let mut reached = vec![false; self.tasks.len()];
        goals.iter().for_each(|&id| reached[id] = true);
        for id in (0..self.tasks.len()).rev() {
            if reached[id] && !stop_at(id) {
                self.tasks[id].upstream().for_each(|input| reached[input] = true);
            }
        }
        (0..self.tasks.len()).filter(|&id| reached[id]).collect()
    }
}
