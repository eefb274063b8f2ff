//! A self-contained description of a task, which this process or one on another host can run.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Instant, SystemTime},
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{
    coordinates::Coordinates,
    digest::Digest,
    operation::{Input, Inputs, Operation},
    platform::platform,
    recipe::{Contents, Recipe},
    store::{FinishedTask, TaskRecord},
};

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub recipe: Recipe,
    pub stage: String,
    pub coordinates: Coordinates,
    pub class: Digest,
    /// The inputs on each of the recipe's ports.
    pub inputs: Vec<Vec<InputFiles>>,
    /// When the result that this one replaces was finished. The new one is dated later, even if clocks disagree.
    pub supersedes: u64,
}

/// The files of one input, with its label and coordinates.
#[derive(Serialize, Deserialize)]
pub struct InputFiles {
    pub label: String,
    pub coordinates: Coordinates,
    pub contents: Arc<Contents>,
}

impl Order {
    pub fn carry_out(
        self,
        operation: &dyn Operation,
        read: &dyn Fn(Digest) -> Result<Arc<[u8]>>,
        report: &dyn Fn(String),
    ) -> Result<FinishedTask> {
        let Self { recipe, stage, coordinates, class, inputs: given, supersedes } = self;
        let mut inputs = Inputs { ports: Vec::new(), report };
        for ((port, _), given) in recipe.inputs.iter().zip(given) {
            inputs.ports.push((
                port,
                given.into_iter().map(|files| Box::new(StoredInput { port, files, read }) as _).collect(),
            ));
        }
        let start = Instant::now();
        let artifact = catch_unwind(AssertUnwindSafe(|| operation.run(&inputs))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::failure(format!("it panicked: {}", message.unwrap_or("no message")))
                .hint("this is a bug in its operation"))
        })?;
        let seconds = start.elapsed().as_secs_f64();
        drop(inputs);
        let contents =
            Contents(artifact.files.iter().map(|(name, bytes)| (name.clone(), Digest::of_bytes(bytes))).collect());
        let finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64).max(supersedes + 1);
        let record = TaskRecord {
            recipe,
            contents,
            stage,
            coordinates,
            class,
            platform: platform(),
            seconds,
            finished,
            log: artifact.log,
        };
        FinishedTask::new(record, artifact.files.into_values().collect())
    }
}

pub struct StoredInput<'a, R> {
    pub port: &'a str,
    pub files: InputFiles,
    pub read: R,
}

impl<R: Fn(Digest) -> Result<Arc<[u8]>>> Input for StoredInput<'_, R> {
    fn label(&self) -> String {
        self.files.label.clone()
    }

    fn coordinates(&self) -> &Coordinates {
        &self.files.coordinates
    }

    fn names(&self) -> Vec<&str> {
        self.files.contents.names().collect()
    }

    fn read(&self, name: &str) -> Result<Arc<[u8]>> {
        let missing = || {
            Error::input(format!("{} has no `{name}`, only {}", self.label(), self.names().join(", ")))
                .hint(format!("check the input `{}`", self.port))
        };
        (self.read)(self.files.contents.file(name).ok_or_else(missing)?)
    }
}
