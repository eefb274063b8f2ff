//! Running listed tasks again, each on the inputs that were recorded for it. An audit and a carry both rest on this.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

use calibo_base::Result;

use crate::{
    ledger::{Ledger, Outputs, TaskOutput},
    leniency::Leniency,
    operation::Input,
    plan::{Source, TaskId},
    scheduler::{Control, Machine, Progress},
    store::Store,
    work::{Job, view},
};

pub struct Recheck<'a> {
    ledger: &'a Ledger<'a>,
    recorded: &'a Outputs,
    /// A cache that may hold the recorded files.
    cache: &'a Store,
    /// The recorded outputs, with the bytes of those that have been made again.
    outputs: Outputs,
    /// What each task that ran gave.
    pub results: BTreeMap<TaskId, Result<TaskOutput>>,
}

/// The new output of a task that has run again, with what was recorded of its first run.
pub struct Recomputed<'a> {
    pub output: &'a dyn Input,
    /// Those of its recorded files that are available.
    pub recorded: &'a dyn Input,
    /// The recorded outputs that were made from it.
    pub dependents: Vec<&'a dyn Input>,
    pub is_identical: bool,
}

/// Says how a task's new output differs from its recorded one.
pub type Describe<'a> = &'a dyn Fn(&Recomputed) -> String;

impl<'a> Recheck<'a> {
    pub fn new(ledger: &'a Ledger, recorded: &'a Outputs, cache: &'a Store) -> Self {
        Self { ledger, recorded, cache, outputs: recorded.clone(), results: BTreeMap::new() }
    }

    /// The tasks that must run before `id` can, in order, because the bytes of their outputs are not available.
    fn absent_ancestors(&self, id: TaskId) -> Vec<TaskId> {
        let mut pending = vec![id];
        let mut absent = HashSet::new();
        while let Some(id) = pending.pop() {
            let lacks_bytes = |&input: &TaskId| self.outputs[input].as_ref().is_none_or(|known| !known.is_whole);
            pending.extend(self.ledger.plan.tasks[id].upstream().filter(lacks_bytes).filter(|&id| absent.insert(id)));
        }
        let mut absent = Vec::from_iter(absent);
        absent.sort_unstable();
        absent
    }

    /// An ancestor of `id` that has run again, and whose recorded bytes it has still not been possible to get.
    pub fn obstacle(&self, id: TaskId) -> Option<TaskId> {
        self.absent_ancestors(id).into_iter().find(|ancestor| self.results.contains_key(ancestor))
    }

    /// How many tasks other than derivations must run before `id` can.
    pub fn cost(&self, id: TaskId) -> usize {
        let is_work = |&id: &TaskId| !self.ledger.plan.tasks[id].operation.is_derivation();
        self.absent_ancestors(id).into_iter().filter(is_work).count()
    }

    /// Runs `tasks`, after any ancestors whose bytes are missing. An output that differs from the recorded one is not
    /// passed on unless `may_differ` allows it, so a difference never spreads to a task that is not at fault.
    pub fn run(&mut self, tasks: &[TaskId], may_differ: impl Fn(TaskId) -> bool, control: &Control) {
        let mut depths = HashMap::<TaskId, usize>::new();
        let mut waves = Vec::<Vec<TaskId>>::new();
        for id in tasks.iter().flat_map(|&id| self.absent_ancestors(id).into_iter().chain([id])) {
            if depths.contains_key(&id) || self.results.contains_key(&id) {
                continue;
            }
            let inputs = self.ledger.plan.tasks[id].upstream();
            let depth = inputs.filter_map(|input| depths.get(&input)).map(|depth| depth + 1).max().unwrap_or(0);
            depths.insert(id, depth);
            waves.resize(waves.len().max(depth + 1), Vec::new());
            waves[depth].push(id);
        }
        let mut done = 0;
        for wave in waves {
            let report = || {
                done += 1;
                (control.on_progress)(Progress {
                    done,
                    total: depths.len(),
                    seconds_left: None,
                    activities: Vec::new(),
                });
            };
            for (id, result) in self.run_together(&wave, control, report) {
                if let (Ok(fresh), Some(recorded)) = (&result, &self.recorded[id]) {
                    if fresh.digest == recorded.digest || may_differ(id) {
                        self.outputs[id] = Some(TaskOutput { carried: recorded.carried.clone(), ..fresh.clone() });
                    } else if let Some(contents) = self.ledger.borrow(self.cache, recorded) {
                        self.outputs[id] = Some(TaskOutput { contents, is_whole: true, ..recorded.clone() });
                    }
                }
                self.results.insert(id, result);
            }
        }
    }

    fn run_together(
        &self,
        wave: &[TaskId],
        control: &Control,
        mut report: impl FnMut(),
    ) -> Vec<(TaskId, Result<TaskOutput>)> {
        let next = AtomicUsize::new(0);
        let is_over = control.is_over();
        let machine = control.machine;
        let (free, freed) = (Mutex::new(machine.capacity), Condvar::new());
        let lock = || free.lock().unwrap_or_else(PoisonError::into_inner);
        let run_when_it_fits = |id: TaskId| {
            let resources = self.ledger.plan.tasks[id].resources.within(machine.capacity);
            let waited = freed.wait_while(lock(), |free| !free.fits(resources));
            waited.unwrap_or_else(PoisonError::into_inner).take(resources);
            let result = self.run_one(id, machine, &is_over);
            lock().release(resources);
            freed.notify_all();
            result
        };
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            for sender in vec![sender; control.threads().clamp(1, wave.len().max(1))] {
                let (next, is_over, run) = (&next, &is_over, &run_when_it_fits);
                scope.spawn(move || {
                    while let Some(&id) = wave.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !is_over()) {
                        drop(sender.send(run(id).map(|result| (id, result))));
                    }
                });
            }
            receiver.iter().inspect(|_| report()).flatten().collect()
        })
    }

    /// Runs a task, unless the cache has its result under the current code. Returns `None` if an input is missing.
    fn run_one(&self, id: TaskId, machine: Machine, is_over: &dyn Fn() -> bool) -> Option<Result<TaskOutput>> {
        let recipe = self.ledger.recipe(id, &self.outputs)?;
        let stored = self.ledger.stored(recipe.key()).map(Ok);
        stored.or_else(|| {
            Some(Job::new(self.ledger, id, recipe, &self.outputs)?.run(self.ledger, machine, &drop, is_over))
        })
    }

    /// Whether the task has run again and given the recorded bytes, or others that its stage allows.
    pub fn agrees(&self, id: TaskId) -> bool {
        self.is_identical(id) || self.within_leniency(id) == Some(Ok(()))
    }

    /// Holds the task's new output to its stage's leniency. It is `None` if there is none, or no new output.
    pub fn within_leniency(&self, id: TaskId) -> Option<std::result::Result<(), String>> {
        self.within(id, self.ledger.plan.tasks[id].leniency.as_deref()?)
    }

    pub fn within(&self, id: TaskId, leniency: &Leniency) -> Option<std::result::Result<(), String>> {
        let (fresh, recorded) = (self.results.get(&id)?.as_ref().ok()?, self.recorded[id].as_ref()?);
        let cached = || Some(self.cache.outcome_giving(recorded.key, recorded.digest)?.contents.clone());
        let read = |digest| self.ledger.read(digest).or_else(|_| self.cache.blob(digest)?.read()).ok();
        Some(leniency.check(&fresh.contents, self.ledger.all_files(recorded).or_else(cached).as_deref(), &read))
    }

    pub fn is_identical(&self, id: TaskId) -> bool {
        let fresh = self.results.get(&id).and_then(|result| result.as_ref().ok());
        fresh.zip(self.recorded[id].as_ref()).is_some_and(|(fresh, recorded)| fresh.digest == recorded.digest)
    }

    /// Calls `look` on a task that has run again and returns its answer, or `None` if the task failed or did not run.
    pub fn inspect<T>(&self, id: TaskId, look: impl FnOnce(&Recomputed) -> T) -> Option<T> {
        let ledger = self.ledger;
        let fresh = self.results.get(&id)?.as_ref().ok()?;
        let recorded = self.recorded[id].as_ref()?;
        let follows = |other: &&TaskId| ledger.plan.tasks[**other].upstream().any(|input| input == id);
        let whole = |&other: &TaskId| {
            let known = self.recorded[other].as_ref().filter(|known| known.is_whole)?;
            Some(view(ledger, other, &known.contents))
        };
        let dependents: Vec<_> = ledger.wanted.iter().filter(follows).filter_map(whole).collect();
        Some(look(&Recomputed {
            output: &view(ledger, id, &fresh.contents),
            recorded: &view(ledger, id, &recorded.contents),
            dependents: dependents.iter().map(|view| view as &dyn Input).collect(),
            is_identical: self.is_identical(id),
        }))
    }
}

/// Whether the task is a report. A report reads the graph, and so says what has been carried.
pub fn is_report(ledger: &Ledger, id: TaskId) -> bool {
    ledger.plan.tasks[id].sources().any(|source| matches!(source, Source::Graph(_)))
}
