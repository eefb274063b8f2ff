//! Tasks and their edges.

use std::{ops::Range, sync::Arc};

use crate::{
    engine::{code::Code, coordinates::Coordinates, digest::Digest, operation::Operation, spec::Spec},
    error::{Error, Place},
};

/// An index into `Plan::tasks`. A task's inputs have smaller ones.
pub type TaskId = usize;

pub struct Plan<'a> {
    pub spec: &'a Spec,
    /// Each after those that it takes inputs from.
    pub stages: Vec<PlannedStage>,
    pub tasks: Vec<Task>,
    /// The targets and stages that were asked for, and their tasks.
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
    /// Tasks of a stage that run the same code take about as long as each other.
    pub class: Digest,
    pub inputs: Vec<Wire>,
    /// Each file of its artifact that is published, with its path in the project.
    pub publish: Vec<(String, String)>,
    pub pin: Option<String>,
    /// A file or a tool of its program's that this machine lacks.
    pub missing: Option<Error>,
}

/// A port, and what is on it.
pub struct Wire {
    pub port: Box<str>,
    /// Whether its sources' coordinates count.
    pub gathers: bool,
    pub sources: Vec<Source>,
}

#[derive(Debug, Clone)]
pub enum Source {
    Task(TaskId),
    /// A path from the project's folder, and where the TOML names it.
    File(Arc<(String, Place)>),
    /// The text of `graph.json`.
    Graph(Arc<Vec<u8>>),
}

impl Task {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs.iter().flat_map(|wire| &wire.sources)
    }

    pub fn upstream(&self) -> impl Iterator<Item = TaskId> {
        self.sources().filter_map(|source| if let Source::Task(id) = source { Some(*id) } else { None })
    }

    pub fn files(&self) -> impl Iterator<Item = &(String, Place)> {
        self.sources().filter_map(|source| if let Source::File(file) = source { Some(&**file) } else { None })
    }
}

impl Plan<'_> {
    pub fn stage_of(&self, id: TaskId) -> &PlannedStage {
        &self.stages[self.tasks[id].stage]
    }

    pub fn name(&self, id: TaskId) -> String {
        self.tasks[id].coordinates.name_in(&self.stage_of(id).name)
    }

    /// `goals` and what they depend on, in order, without looking behind the tasks that `stop_at`.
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
