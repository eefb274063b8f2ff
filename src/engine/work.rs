//! Running one task, and storing what it makes.

use std::sync::Arc;

use super::{
    ledger::{Known, Ledger, Origin},
    operation::Input,
    order::{Handle, Order, Parcel},
    plan::{Source, TaskId},
    recipe::{Contents, Recipe},
};
use crate::error::Result;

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
        let contents = |source: &Source| ledger.contents(id, source, outputs);
        Some(Self { id, recipe, inputs: ledger.plan.tasks[id].sources().map(contents).collect::<Option<_>>()? })
    }

    pub fn order(&self, ledger: &Ledger) -> Order {
        let (task, mut contents) = (&ledger.plan.tasks[self.id], self.inputs.iter());
        let parcels = task.inputs.iter().map(|wire| {
            let sources = wire.sources.iter().zip(&mut contents);
            sources.map(|(source, contents)| parcel(ledger, source, contents, wire.gathers)).collect()
        });
        Order {
            inputs: parcels.collect(),
            recipe: self.recipe.clone(),
            stage: ledger.plan.stage_of(self.id).name.clone(),
            coordinates: task.coordinates.clone(),
            class: task.class,
            supersedes: ledger.store.outcome(self.recipe.key()).map_or(0, |earlier| earlier.finished),
        }
    }

    pub fn run(self, ledger: &Ledger, report: &dyn Fn(String)) -> Result<Known> {
        let task = &ledger.plan.tasks[self.id];
        let made = self.order(ledger).carry_out(&*task.operation, &|digest| ledger.read(digest), report)?;
        ledger.store.put_code(&task.code)?;
        ledger.store.put(&made)?;
        Ok(Known::new(self.recipe.key(), Arc::new(made.record.contents), Origin::Stored))
    }
}

fn parcel(ledger: &Ledger, source: &Source, contents: &Arc<Contents>, gathers: bool) -> Parcel {
    let (label, coordinates) = match source {
        Source::Task(id) => (ledger.plan.name(*id), gathers.then(|| ledger.plan.tasks[*id].coordinates.clone())),
        Source::File(file) => (file.0.clone(), None),
        Source::Graph(_) => ("the graph".to_owned(), None),
    };
    Parcel { label, coordinates: coordinates.unwrap_or_default(), contents: contents.clone() }
}

/// An artifact as an operation would see it.
pub fn view<'a>(ledger: &'a Ledger<'a>, id: TaskId, contents: &Arc<Contents>) -> impl Input + use<'a> {
    Handle {
        port: "input",
        parcel: parcel(ledger, &Source::Task(id), contents, true),
        read: |digest| ledger.read(digest),
    }
}
