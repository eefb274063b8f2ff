//! A task as a value, which this process or one on another host can carry out.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Instant, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::{
    coordinates::Coordinates,
    digest::Digest,
    operation::{Input, Inputs, Operation},
    platform::platform,
    recipe::{Contents, Recipe},
    store::{Made, TaskRecord},
};
use crate::error::{Error, Result};

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub recipe: Recipe,
    pub stage: String,
    pub coordinates: Coordinates,
    pub class: Digest,
    /// For each of the recipe's ports.
    pub inputs: Vec<Vec<Parcel>>,
    /// When the result that this one replaces was finished. A forced run must come out later, whatever the clocks say.
    pub supersedes: u64,
}

/// One input.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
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
    ) -> Result<Made> {
        let Self { recipe, stage, coordinates, class, inputs: parcels, supersedes } = self;
        let mut inputs = Inputs { ports: Vec::new(), report };
        for ((port, _), parcels) in recipe.inputs.iter().zip(parcels) {
            inputs
                .ports
                .push((port, parcels.into_iter().map(|parcel| Box::new(Handle { port, parcel, read }) as _).collect()));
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
        Made::new(record, artifact.files.into_values().collect())
    }
}

pub struct Handle<'a, R> {
    pub port: &'a str,
    pub parcel: Parcel,
    pub read: R,
}

impl<R: Fn(Digest) -> Result<Arc<[u8]>>> Input for Handle<'_, R> {
    fn label(&self) -> String {
        self.parcel.label.clone()
    }

    fn coordinates(&self) -> &Coordinates {
        &self.parcel.coordinates
    }

    fn names(&self) -> Vec<&str> {
        self.parcel.contents.names().collect()
    }

    fn read(&self, name: &str) -> Result<Arc<[u8]>> {
        let missing = || {
            Error::input(format!("{} has no `{name}`, only {}", self.label(), self.names().join(", ")))
                .hint(format!("check the input `{}`", self.port))
        };
        (self.read)(self.parcel.contents.file(name).ok_or_else(missing)?)
    }
}
