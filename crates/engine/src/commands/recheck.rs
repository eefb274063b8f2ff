//! Running listed tasks again, each on the inputs that were recorded for it. An audit and a carry both rest on this.

use std::collections::{BTreeMap, HashSet};

use calibo_base::{Error, Result};

use super::recomputed::{self, Describe, Recomputed};
use crate::{
    plan::TaskId,
    results::{Outputs, Results, TaskOutput, store::Store},
    run::{
        control::Control,
        executor::Ended,
        job::Job,
        pool,
        scheduler::{Agenda, Scheduler, Slot},
    },
    spec::leniency::Leniency,
    survey::Survey,
};

pub struct Recheck<'a> {
    results: &'a Results<'a>,
    recorded: &'a Outputs,
    /// A cache that may hold the recorded files.
    cache: &'a Store,
    /// Whether a new output from another platform is passed on, even if it differs from the recorded one.
    allows_other_platforms: bool,
    /// The recorded outputs, with the bytes of those that have been made again.
    outputs: Outputs,
    /// What each task that ran gave.
    pub fresh: BTreeMap<TaskId, Result<TaskOutput>>,
}

impl Agenda for Recheck<'_> {
    /// A task does not run if the cache has its result under the current code.
    fn prepare(&mut self, id: TaskId) -> Option<Job> {
        let recipe = self.results.given.recipe(id, &self.outputs)?;
        let Some(stored) = self.results.stored(recipe.key()) else {
            return Job::new(self.results, id, recipe, &self.outputs);
        };
        self.accept(id, Ok(stored));
        None
    }

    fn finish(&mut self, Ended { id, key, outcome }: Ended) {
        let lost = || Error::damage("the cache has lost its output");
        self.accept(id, outcome.and_then(|()| self.results.stored(key).ok_or_else(lost)));
    }
}

impl<'a> Recheck<'a> {
    pub fn new(survey: &'a Survey, cache: &'a Store, allows_other_platforms: bool) -> Self {
        let Survey { results, recorded, .. } = survey;
        Self { results, recorded, cache, allows_other_platforms, outputs: recorded.clone(), fresh: BTreeMap::new() }
    }

    /// The tasks that must run before `id` can, in order, because the bytes of their outputs are not available.
    fn absent_ancestors(&self, id: TaskId) -> Vec<TaskId> {
        let mut pending = vec![id];
        let mut absent = HashSet::new();
        while let Some(id) = pending.pop() {
            let lacks_bytes = |&input: &TaskId| self.outputs[input].as_ref().is_none_or(|known| !known.is_whole);
            pending.extend(self.results.plan.tasks[id].upstream().filter(lacks_bytes).filter(|&id| absent.insert(id)));
        }
        let mut absent = Vec::from_iter(absent);
        absent.sort_unstable();
        absent
    }

    /// An ancestor of `id` that has run again, and whose recorded bytes it has still not been possible to get.
    pub fn obstacle(&self, id: TaskId) -> Option<TaskId> {
        self.absent_ancestors(id).into_iter().find(|ancestor| self.fresh.contains_key(ancestor))
    }

    /// How many tasks other than derivations must run before `id` can.
    pub fn cost(&self, id: TaskId) -> usize {
        let is_work = |&id: &TaskId| !self.results.plan.tasks[id].shared.is_derivation;
        self.absent_ancestors(id).into_iter().filter(is_work).count()
    }

    /// Runs `tasks` in that order, each after any ancestors whose bytes are missing.
    pub fn run(&mut self, tasks: &[TaskId], control: &Control) -> Result<()> {
        let mut slots = BTreeMap::new();
        for (position, &task) in tasks.iter().enumerate() {
            for id in self.absent_ancestors(task).into_iter().chain([task]).filter(|id| !self.fresh.contains_key(id)) {
                let turn = if control.deadline.is_some() { (position, 0) } else { (0, 0) };
                slots.entry(id).or_insert(Slot { id, turn, is_expected: true });
            }
        }
        let results = self.results;
        pool::with(results, control, |executor| {
            Scheduler::new(results, control, executor).run(slots.into_values().collect(), self)
        })
    }

    /// An output that differs from the recorded one is not passed on, so a difference never spreads to a task that is
    /// not at fault.
    fn accept(&mut self, id: TaskId, result: Result<TaskOutput>) {
        if let (Ok(fresh), Some(recorded)) = (&result, &self.recorded[id]) {
            if fresh.digest == recorded.digest || (self.allows_other_platforms && self.other_platform(id).is_some()) {
                self.outputs[id] = Some(TaskOutput {
                    carried: recorded.carried.clone(),
                    seen: recorded.seen.clone(),
                    ..fresh.clone()
                });
            } else if let Some(contents) = self.results.blobs.borrow(self.cache, recorded) {
                self.outputs[id] = Some(TaskOutput { contents, is_whole: true, ..recorded.clone() });
            }
        }
        self.fresh.insert(id, result);
    }

    /// The platform that computed the recorded output, if it is not this one.
    pub fn other_platform(&self, id: TaskId) -> Option<&'a str> {
        self.results.committed.other_platform(self.recorded[id].as_ref()?)
    }

    /// Whether the task has run again and given the recorded bytes, or others that its stage allows.
    pub fn agrees(&self, id: TaskId) -> bool {
        self.is_identical(id) || self.within_leniency(id) == Some(Ok(()))
    }

    /// Holds the task's new output to its stage's leniency. It is `None` if there is none, or no new output.
    pub fn within_leniency(&self, id: TaskId) -> Option<std::result::Result<(), String>> {
        self.within(id, self.results.plan.tasks[id].leniency.as_deref()?)
    }

    pub fn within(&self, id: TaskId, leniency: &Leniency) -> Option<std::result::Result<(), String>> {
        let (fresh, recorded) = (self.fresh.get(&id)?.as_ref().ok()?, self.recorded[id].as_ref()?);
        let cached = || Some(self.cache.outcome_giving(recorded.key, recorded.digest)?.contents.clone());
        let read = |digest| self.results.blobs.read(digest).or_else(|_| self.cache.blob(digest)?.read()).ok();
        Some(leniency.check(
            &fresh.contents,
            self.results.committed.all_files(recorded).or_else(cached).as_deref(),
            &read,
        ))
    }

    pub fn is_identical(&self, id: TaskId) -> bool {
        let fresh = self.fresh.get(&id).and_then(|result| result.as_ref().ok());
        fresh.zip(self.recorded[id].as_ref()).is_some_and(|(fresh, recorded)| fresh.digest == recorded.digest)
    }

    /// Says which file of the task's new output differs and how, and what else has changed since it was recorded.
    pub fn difference(&self, id: TaskId, describe: Describe) -> String {
        let Some((Ok(fresh), recorded)) = self.fresh.get(&id).zip(self.recorded[id].as_ref()) else {
            return self
                .fresh
                .get(&id)
                .and_then(|it| it.as_ref().err())
                .map_or(String::new(), |it| format!("it now fails: {it}"));
        };
        let borrowed = self.results.blobs.borrow(self.cache, recorded);
        let recorded =
            &borrowed.map_or(recorded.clone(), |contents| TaskOutput { contents, is_whole: true, ..recorded.clone() });
        let beyond = self.within_leniency(id).and_then(|outcome| outcome.err());
        let described =
            || recomputed::inspect(self.results, id, [fresh, recorded], |other| self.recorded[other].clone(), describe);
        beyond.unwrap_or_else(described) + &recomputed::meanwhile([fresh, recorded])
    }

    /// Calls `look` on a task that has run again and returns its answer, or `None` if the task failed or did not run.
    pub fn inspect<T>(&self, id: TaskId, look: impl FnOnce(&Recomputed) -> T) -> Option<T> {
        let outputs = [self.fresh.get(&id)?.as_ref().ok()?, self.recorded[id].as_ref()?];
        Some(recomputed::inspect(self.results, id, outputs, |other| self.recorded[other].clone(), look))
    }
}
