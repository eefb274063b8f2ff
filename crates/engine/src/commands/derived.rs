//! Outputs that are known only by their digests, derived again in memory so that they can be looked at.

use std::sync::Arc;

use calibo_base::{Error, Result};

use crate::{
    key::recipe::Contents,
    operation::{Input, Inputs, Operation, Output},
    plan::{Source, TaskId},
    results::{Outputs, Results, TaskOutput, manifest::part::Bytes},
    run::{job::files_of, order::StoredInput},
    survey::Survey,
};

pub struct Derived<'a> {
    results: &'a Results<'a>,
    outputs: Outputs,
}

impl<'a> Derived<'a> {
    pub fn new(survey: &Survey<'a>) -> Self {
        let results = survey.results;
        Self { results, outputs: (0..results.plan.tasks.len()).map(|id| survey.output(id).cloned()).collect() }
    }

    /// The task's whole output, unless it is out of date, or would take more than derivations to make.
    pub fn output(&mut self, id: TaskId) -> Result<Option<impl Input + use<'a>>> {
        let contents = self.contents(id)?;
        Ok(contents.map(|contents| self.input(&Source::Task(id), &contents, true)))
    }

    /// Calls `look` on a derivation and its inputs, if they can be had.
    pub fn with_inputs<T>(
        &mut self,
        id: TaskId,
        look: impl FnOnce(&dyn Operation, &Inputs) -> Result<T>,
    ) -> Result<Option<T>> {
        let results = self.results;
        let task = &results.plan.tasks[id];
        if !task.shared.is_derivation || results.is_pinned(id) {
            return Ok(None);
        }
        let no_log = || Err(Error::failure("a derivation has no log"));
        let mut inputs =
            Inputs { ports: Vec::new(), report: &drop, open_log: &no_log, threads: None, keep_failed: false };
        for connection in &task.inputs {
            let mut given = Vec::new();
            for source in &connection.sources {
                let contents = match source {
                    Source::Task(input) => self.contents(*input)?,
                    _ => results.given.contents(id, source, &self.outputs),
                };
                let Some(contents) = contents else { return Ok(None) };
                given.push(Box::new(self.input(source, &contents, connection.gathers)) as _);
            }
            inputs.ports.push((&connection.port, given));
        }
        look(&*results.plan.operation(id)?, &inputs).map(Some)
    }

    fn input(&self, source: &Source, contents: &Arc<Contents>, gathers: bool) -> impl Input + use<'a> {
        let results = self.results;
        let files = files_of(results, source, contents, gathers);
        StoredInput { port: "input", files, find: |digest| results.blobs.find(digest) }
    }

    fn contents(&mut self, id: TaskId) -> Result<Option<Arc<Contents>>> {
        let Some(known) = self.outputs[id].clone() else { return Ok(None) };
        if known.is_whole {
            return Ok(Some(known.contents));
        }
        let Some(artifact) = self.with_inputs(id, |operation, inputs| operation.run(inputs))? else { return Ok(None) };
        let held =
            |(name, output)| if let Output::Bytes(bytes) = output { Some((name, Bytes(bytes.into()))) } else { None };
        let contents = self.results.blobs.hold(artifact.files.into_iter().filter_map(held));
        self.outputs[id] = Some(TaskOutput { contents: contents.clone(), is_whole: true, ..known });
        Ok(Some(contents))
    }
}
