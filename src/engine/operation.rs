//! All that an operation sees of the engine. This file is in every task's fingerprint.

use std::{collections::BTreeMap, sync::Arc};

use super::coordinates::Coordinates;
use crate::error::{Error, Result};

/// A pure function of its settings and inputs.
pub trait Operation: Send + Sync {
    /// The inputs that it takes.
    fn ports(&self) -> &'static [Port];

    fn run(&self, inputs: &Inputs) -> Result<Artifact>;

    /// Whether it only restates its inputs, so quickly that every audit can run it again.
    fn is_derivation(&self) -> bool {
        false
    }
}

/// A named input of an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// Exactly one artifact.
    One(&'static str),
    /// Any number, each with its coordinates.
    Many(&'static str),
}

impl Port {
    pub fn name(self) -> &'static str {
        let (Self::One(name) | Self::Many(name)) = self;
        name
    }
}

/// What a task makes: named files.
#[derive(Debug, Default)]
pub struct Artifact(pub BTreeMap<String, Vec<u8>>);

impl Artifact {
    pub fn with(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(name.to_owned(), bytes.into());
        self
    }
}

/// An artifact whose files are read only when asked for, so that a gather can stream.
pub trait Input {
    /// Its task or its file, for messages only: it is not in the key.
    fn label(&self) -> String;

    /// Empty on a port that takes one artifact, whose key doesn't hold them.
    fn coordinates(&self) -> &Coordinates;

    fn names(&self) -> Vec<&str>;

    fn read(&self, name: &str) -> Result<Arc<[u8]>>;
}

/// A task's inputs, by port.
pub struct Inputs<'a> {
    pub ports: Vec<(Port, Vec<Box<dyn Input + 'a>>)>,
    /// Takes a few words on how far a long task has come, to show beside the progress.
    pub report: &'a dyn Fn(String),
}

impl Inputs<'_> {
    pub fn one(&self, port: &str) -> Result<&dyn Input> {
        self.many(port).next().ok_or_else(|| Error::failure(format!("the operation has no input `{port}`")))
    }

    /// In the order that the stage lists its sources, and each source's in order of coordinates.
    pub fn many(&self, port: &str) -> impl Iterator<Item = &dyn Input> {
        let found = self.ports.iter().find(|(other, _)| other.name() == port);
        found.into_iter().flat_map(|(_, inputs)| inputs).map(|input| &**input as &dyn Input)
    }
}
