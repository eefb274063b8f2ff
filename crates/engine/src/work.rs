//! Running one task, and storing what it makes.

use std::sync::Arc;

use calibo_base::Result;

use crate::{
    blob::Blob,
    digest::encode,
    ledger::{Ledger, Origin, TaskOutput},
    operation::Input,
    order::{InputFiles, Order, StoredInput},
    plan::{Source, TaskId},
    recipe::{Contents, Recipe},
    resources::Resources,
    scheduler::Machine,
    termination,
};

/// A task that is ready to run.
pub struct Job {
    pub id: TaskId,
    pub recipe: Recipe,
    /// The contents of each of the task's sources.
    inputs: Vec<Arc<Contents>>,
}

impl Job {
    /// Prepares the task to run, or returns `None` if the bytes of an input are not available.
    pub fn new(ledger: &Ledger, id: TaskId, recipe: Recipe, outputs: &[Option<TaskOutput>]) -> Option<Self> {
        let contents = |source: &Source| ledger.contents(id, source, outputs);
        Some(Self { id, recipe, inputs: ledger.plan.tasks[id].sources().map(contents).collect::<Option<_>>()? })
    }

    /// What the task gets of `machine`.
    pub fn resources(&self, ledger: &Ledger, machine: Machine) -> Resources {
        ledger.plan.tasks[self.id].resources.within(machine.capacity)
    }

    /// The listing of the task's input files, if it reads a folder or a glob.
    fn data_listing(&self, ledger: &Ledger) -> Option<Blob> {
        let reads_a_tree = ledger.data_of(self.id).any(|(source, data)| data.is_folder || source.glob.is_some());
        reads_a_tree.then(|| Blob::held(encode(&ledger.data_read_by([self.id]))))
    }

    /// Stores the listings of code and data that the task's record refers to.
    pub fn store_listings(&self, ledger: &Ledger) -> Result<()> {
        ledger.store.put_code(&ledger.plan.tasks[self.id].code)?;
        self.data_listing(ledger).map_or(Ok(()), |listing| ledger.store.put_blob(listing))
    }

    pub fn order(&self, ledger: &Ledger, machine: Machine) -> Order {
        let task = &ledger.plan.tasks[self.id];
        let mut contents = self.inputs.iter();
        let input_files = task.inputs.iter().map(|connection| {
            let sources = connection.sources.iter().zip(&mut contents);
            sources.map(|(source, contents)| files_of(ledger, source, contents, connection.gathers)).collect()
        });
        Order {
            inputs: input_files.collect(),
            recipe: self.recipe.clone(),
            stage: ledger.plan.stage_of(self.id).name.clone(),
            coordinates: task.coordinates.clone(),
            class: task.class,
            supersedes: ledger.store.outcome(self.recipe.key()).map_or(0, |earlier| earlier.finished),
            resources: self.resources(ledger, machine),
            keep_failed: machine.keep_failed,
            data: self.data_listing(ledger).map(|listing| listing.digest),
        }
    }

    pub fn run(
        self,
        ledger: &Ledger,
        machine: Machine,
        report: &dyn Fn(String),
        is_over: &dyn Fn() -> bool,
    ) -> Result<TaskOutput> {
        let task = &ledger.plan.tasks[self.id];
        let find = |digest| ledger.blob(digest);
        let finished =
            self.order(ledger, machine).carry_out(&*task.operation, ledger.store.folder(), &find, report, is_over)?;
        if task.is_program {
            termination::outlive_program()?;
        }
        self.store_listings(ledger)?;
        ledger.store.put(&finished)?;
        ledger.note_run(self.recipe.key());
        Ok(TaskOutput::new(self.recipe.key(), Arc::new(finished.record.contents), Origin::Stored))
    }
}

fn files_of(ledger: &Ledger, source: &Source, contents: &Arc<Contents>, gathers: bool) -> InputFiles {
    let (label, coordinates) = match source {
        Source::Task(id) => (ledger.plan.name(*id), gathers.then(|| ledger.plan.tasks[*id].coordinates.clone())),
        Source::File(file) => (file.path.clone(), gathers.then(|| file.coordinates.clone())),
        Source::Graph(_) => ("the graph".to_owned(), None),
    };
    let is_users = !matches!(source, Source::Task(id) if !ledger.plan.tasks[*id].is_program);
    InputFiles { label, coordinates: coordinates.unwrap_or_default(), contents: contents.clone(), is_users }
}

/// An artifact as an operation would see it.
pub fn view<'a>(ledger: &'a Ledger<'a>, id: TaskId, contents: &Arc<Contents>) -> impl Input + use<'a> {
    StoredInput {
        port: "input",
        files: files_of(ledger, &Source::Task(id), contents, true),
        find: |digest| ledger.blob(digest),
    }
}
