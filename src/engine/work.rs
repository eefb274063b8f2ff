//! Running one task, and storing what it makes.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Instant, SystemTime},
};

use super::{
    coordinates::Coordinates,
    digest::{Digest, encode},
    ledger::{Known, Ledger, Origin},
    manifest::platform,
    operation::{Input, Inputs, Port},
    plan::{Source, TaskId},
    recipe::{Contents, Recipe},
    store::TaskRecord,
};
use crate::error::{Error, Result};

/// A task that is ready to run.
pub struct Job {
    pub id: TaskId,
    pub recipe: Recipe,
    /// One for each of the task's sources.
    inputs: Vec<Arc<Contents>>,
}

impl Job {
    /// `None` if the bytes of an input are not at hand.
    pub fn new(ledger: &Ledger, id: TaskId, recipe: Recipe, outputs: &[Option<Known>]) -> Option<Self> {
        let contents = |source: &Source| match source {
            Source::Task(input) => {
                outputs[*input].as_ref().filter(|known| known.is_whole).map(|known| known.contents.clone())
            }
            Source::File(file) => ledger.files.get(&file.0).cloned(),
        };
        Some(Self { id, recipe, inputs: ledger.plan.tasks[id].sources().map(contents).collect::<Option<_>>()? })
    }

    pub fn run(self, ledger: &Ledger, report: &dyn Fn(String)) -> Result<Known> {
        let (task, mut contents) = (&ledger.plan.tasks[self.id], self.inputs.iter());
        let mut inputs = Inputs { ports: Vec::new(), report };
        for (port, sources) in &task.inputs {
            let handles = sources
                .iter()
                .zip(&mut contents)
                .map(|(source, contents)| Box::new(Handle { ledger, port: *port, source, contents }) as _);
            inputs.ports.push((*port, handles.collect()));
        }
        let start = Instant::now();
        let artifact = catch_unwind(AssertUnwindSafe(|| task.operation.run(&inputs))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::failure(format!("it panicked: {}", message.unwrap_or("no message")))
                .hint("this is a bug in its operation"))
        })?;
        let seconds = start.elapsed().as_secs_f64();

        let mut blobs: Vec<(Digest, &[u8])> =
            artifact.0.values().map(|bytes| (Digest::of_bytes(bytes), &bytes[..])).collect();
        let contents = Contents(artifact.0.keys().cloned().zip(blobs.iter().map(|(digest, _)| *digest)).collect());
        let listing = ledger.store.size(task.code.digest).is_none().then(|| encode(&task.code.listing));
        blobs.extend(listing.as_deref().map(|listing| (task.code.digest, listing)));
        let key = self.recipe.key();
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64);
        let record = TaskRecord {
            recipe: self.recipe,
            contents,
            stage: ledger.plan.stage_of(self.id).name.clone(),
            coordinates: task.coordinates.clone(),
            class: task.class,
            platform: platform(),
            seconds,
            // A forced run must replace the stored one, whatever the clocks said.
            finished: ledger.store.outcome(key).map_or(now, |earlier| now.max(earlier.finished + 1)),
        };
        ledger.store.put(&blobs, &record)?;
        Ok(Known::new(key, Arc::new(record.contents), Origin::Stored))
    }
}

/// An artifact as an operation would see it.
pub fn view<'a>(ledger: &'a Ledger, source: &'a Source, contents: &'a Contents) -> impl Input + 'a {
    Handle { ledger, port: Port::Many("input"), source, contents }
}

struct Handle<'a> {
    ledger: &'a Ledger<'a>,
    port: Port,
    source: &'a Source,
    contents: &'a Contents,
}

impl Input for Handle<'_> {
    fn label(&self) -> String {
        match self.source {
            Source::Task(id) => self.ledger.plan.name(*id),
            Source::File(file) => file.0.clone(),
        }
    }

    fn coordinates(&self) -> &Coordinates {
        static NONE: Coordinates = Coordinates(Vec::new());
        match (self.port, self.source) {
            (Port::Many(_), Source::Task(id)) => &self.ledger.plan.tasks[*id].coordinates,
            _ => &NONE,
        }
    }

    fn names(&self) -> Vec<&str> {
        self.contents.names().collect()
    }

    fn read(&self, name: &str) -> Result<Arc<[u8]>> {
        let missing = || Error::input(format!("{} has no `{name}`, only {}", self.label(), self.names().join(", ")));
        self.ledger.read(
            self.contents
                .file(name)
                .ok_or_else(|| missing().hint(format!("check the input `{}`", self.port.name())))?,
        )
    }
}
