//! Running one task, and storing what it makes.

use std::sync::Arc;

use calibo_base::Result;

use super::{
    control::Machine,
    order::{InputFiles, Order, StoredInput},
    termination,
};
use crate::{
    inputs::declared::{Files, tree_digest, trees_in},
    key::{
        digest::{Digest, encode},
        recipe::{Contents, Recipe},
    },
    operation::Input,
    plan::{Source, TaskId},
    results::{Results, TaskOutput},
    spec::resources::Resources,
    system::blob::Blob,
};

/// A task that is ready to run.
pub struct Job {
    pub id: TaskId,
    pub key: Digest,
    recipe: Recipe,
    /// The contents of each of the task's sources.
    inputs: Vec<Arc<Contents>>,
}

impl Job {
    /// Prepares the task to run, or returns `None` if the bytes of an input are not available.
    pub fn new(results: &Results, id: TaskId, recipe: Recipe, outputs: &[Option<TaskOutput>]) -> Option<Self> {
        let contents = |source: &Source| results.given.contents(id, source, outputs);
        Some(Self {
            id,
            key: recipe.key(),
            recipe,
            inputs: results.plan.tasks[id].sources().map(contents).collect::<Option<_>>()?,
        })
    }

    /// What the task gets of `machine`.
    pub fn resources(&self, results: &Results, machine: Machine) -> Resources {
        results.plan.tasks[self.id].resources.within(machine.capacity)
    }

    /// The listing of the task's input files, if it reads a folder or a glob.
    fn data_listing(&self, results: &Results) -> Option<Blob> {
        let reads_a_tree = results.given.data_of(self.id).any(|(source, data)| data.is_folder || source.glob.is_some());
        reads_a_tree.then(|| Blob::held(encode(&results.given.data_read_by([self.id]))))
    }

    /// Stores the listings of code and data that the task's record refers to.
    pub fn store_listings(&self, results: &Results) -> Result<()> {
        results.store.put_code(&results.plan.tasks[self.id].shared.code)?;
        for files in trees_in(&self.recipe.params).filter(|found| is_lacking(results, found)).flat_map(Files::behind) {
            results.store.put_blob(Blob::held(encode(&files.listing)))?;
        }
        self.data_listing(results).map_or(Ok(()), |listing| results.store.put_blob(listing))
    }

    pub fn order(&self, results: &Results, machine: Machine) -> Order {
        let task = &results.plan.tasks[self.id];
        let mut contents = self.inputs.iter();
        let input_files = task.inputs.iter().map(|connection| {
            let sources = connection.sources.iter().zip(&mut contents);
            let files = |(source, contents): (&Source, _)| {
                let name = if let Source::File(file) = source { results.given.file_name(self.id, file) } else { None };
                InputFiles {
                    file_name: name.map(str::to_owned),
                    ..files_of(results, source, contents, connection.gathers)
                }
            };
            sources.map(files).collect()
        });
        Order {
            inputs: input_files.collect(),
            recipe: self.recipe.clone(),
            stage: results.plan.stage_of(self.id).name.clone(),
            coordinates: task.coordinates.clone(),
            class: task.shared.class,
            supersedes: results.store.last_run(self.key),
            resources: self.resources(results, machine),
            keep_failed: machine.keep_failed,
            data: self.data_listing(results).map(|listing| listing.digest),
            written_params: None,
        }
    }

    /// Runs it here, and stores its result.
    pub fn run(
        &self,
        results: &Results,
        machine: Machine,
        report: &dyn Fn(String),
        is_over: &dyn Fn() -> bool,
    ) -> Result<()> {
        let task = &results.plan.tasks[self.id];
        let find = |digest| results.blobs.find(digest);
        let finished = self.order(results, machine).carry_out(
            &|| results.plan.operation(self.id),
            results.store.folder(),
            &find,
            report,
            is_over,
        )?;
        if task.shared.is_program {
            termination::outlive_program()?;
        }
        self.store_listings(results)?;
        results.store.put(&finished)?;
        results.note_run(self.key);
        Ok(())
    }
}

fn is_lacking(results: &Results, found: &str) -> bool {
    tree_digest(found).is_some_and(|listing| !results.store.holds(listing))
}

pub fn files_of(results: &Results, source: &Source, contents: &Arc<Contents>, gathers: bool) -> InputFiles {
    let (label, coordinates) = match source {
        Source::Task(id) => (results.plan.name(*id), gathers.then(|| results.plan.tasks[*id].coordinates.clone())),
        Source::File(file) => (file.path.clone(), gathers.then(|| file.coordinates.clone())),
        Source::Graph(_) => ("the graph".to_owned(), None),
    };
    let is_users = !matches!(source, Source::Task(id) if !results.plan.tasks[*id].shared.is_program);
    InputFiles {
        label,
        coordinates: coordinates.unwrap_or_default(),
        contents: contents.clone(),
        is_users,
        file_name: None,
    }
}

/// An artifact as an operation would see it.
pub fn view<'a>(results: &'a Results<'a>, id: TaskId, contents: &Arc<Contents>) -> impl Input + use<'a> {
    StoredInput {
        port: "input",
        files: files_of(results, &Source::Task(id), contents, true),
        find: |digest| results.blobs.find(digest),
    }
}
