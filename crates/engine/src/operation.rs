//! All that an operation sees of the engine. This file is in every task's fingerprint.

use std::{
    any::Any,
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

use calibo_base::{Error, Result};

use crate::coordinates::Coordinates;

/// A pure function of its settings and inputs.
pub trait Operation: Send + Sync {
    /// The inputs that it takes.
    fn ports(&self) -> &'static [Port];

    /// Makes the task's files.
    fn run(&self, inputs: &Inputs) -> Result<Artifact>;

    /// Whether it only restates its inputs. Such a task is so quick that every audit reruns it, and no cluster gets it.
    fn is_derivation(&self) -> bool {
        false
    }

    /// For `show --where`: the rows that `rows` of its table come from, among the stacked tables of its first port.
    /// `None` means that they rest on all of its inputs.
    fn rows_behind(&self, _inputs: &Inputs, _rows: &[usize]) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }

    /// The parameter, if there is one, that only tells similar tasks apart, as a seed does. The operation must keep its
    /// value as it is. Of the tasks that differ in nothing else, only the first and the last are checked before any runs.
    fn identity(&self) -> Option<&'static str> {
        None
    }
}

/// An input of an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// Exactly one artifact, under this name.
    One(&'static str),
    /// Any number of artifacts, each with its coordinates.
    Many(&'static str),
    /// Any other inputs that the stage names. Each is treated as `Many`.
    Any,
    /// The file `graph.json`, which the engine supplies. It lists the stages that the task's other inputs come from.
    Graph(&'static str),
}

/// What a task makes: named files.
#[derive(Debug, Default)]
pub struct Artifact {
    pub(crate) files: BTreeMap<String, Output>,
    pub(crate) log: String,
    /// What keeps its files on disk for as long as it lives.
    pub(crate) keeper: Option<Box<dyn Any + Send>>,
}

#[derive(Debug)]
pub(crate) enum Output {
    Bytes(Vec<u8>),
    File(PathBuf),
}

impl Artifact {
    /// Adds a file.
    pub fn with(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.insert(name.to_owned(), Output::Bytes(bytes.into()));
        self
    }

    /// An artifact of files on disk, each with its name. They are never held in memory, and may have any size.
    pub fn on_disk(files: impl IntoIterator<Item = (String, PathBuf)>, keeper: impl Any + Send) -> Self {
        let files = files.into_iter().map(|(name, path)| (name, Output::File(path))).collect();
        Self { files, log: String::new(), keeper: Some(Box::new(keeper)) }
    }

    /// Adds text for `show` to print. It is in no digest, so it may hold times and paths.
    pub fn with_log(self, log: String) -> Self {
        Self { log, ..self }
    }
}

/// An artifact whose files are read only on request, so that a task with many inputs need not hold them all.
pub trait Input {
    /// The name of its task or file. Use it only in messages, because it is not in the key.
    fn label(&self) -> String;

    /// The coordinates of its task. They are empty on a `Port::One`, where they are not in the key.
    fn coordinates(&self) -> &Coordinates;

    /// The names of its files. An input file of the project is called `file.EXTENSION`, such as `file.csv`.
    fn names(&self) -> Vec<&str>;

    /// Reads one of its files, of at most 1 GiB.
    fn read(&self, name: &str) -> Result<Arc<[u8]>>;

    /// Whether it is a file of the project or the output of a user's program, and so in no format of calibo's.
    fn is_users(&self) -> bool {
        false
    }

    /// The name that its only file has in the project, if the task's key holds that. A program's does.
    fn file_name(&self) -> Option<&str> {
        None
    }

    /// Copies one of its files to `path`. The engine streams a file of any size, and keeps it executable if it was.
    fn copy_to(&self, name: &str, path: &Path) -> Result<()> {
        fs::write(path, self.read(name)?).map_err(|cause| Error::writing(path, cause))
    }
}

/// A task's inputs, by port.
pub struct Inputs<'a> {
    pub(crate) ports: Vec<(&'a str, Vec<Box<dyn Input + 'a>>)>,
    /// Takes a few words on how far a long task has come, to show beside the progress.
    pub report: &'a dyn Fn(String),
    /// Opens the task's log for reading and appending.
    pub open_log: &'a dyn Fn() -> Result<File>,
    /// How many threads the task may use, if its stage asks for a number.
    pub threads: Option<u32>,
    /// Whether the task's folder is to be kept if it fails.
    pub keep_failed: bool,
}

impl Inputs<'_> {
    /// The artifact on a port that takes one.
    pub fn one(&self, port: &str) -> Result<&dyn Input> {
        self.many(port).next().ok_or_else(|| Error::failure(format!("the operation has no input `{port}`")))
    }

    /// The artifacts on a port, in the order that the stage lists its sources and then in order of coordinates.
    pub fn many(&self, port: &str) -> impl Iterator<Item = &dyn Input> {
        let found = self.ports.iter().find(|(other, _)| *other == port);
        found.into_iter().flat_map(|(_, inputs)| inputs).map(|input| &**input as &dyn Input)
    }

    /// The ports' names.
    pub fn ports(&self) -> impl Iterator<Item = &str> {
        self.ports.iter().map(|(port, _)| *port)
    }
}
