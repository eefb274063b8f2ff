//! The one scheduler. It hands each task to an executor once those before it have ended, and runs equal tasks once.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use calibo_base::Result;

use super::{
    control::{Control, Progress},
    executor::{Ended, Executor, Turn},
    job::Job,
};
use crate::{key::digest::Digest, plan::TaskId, results::Results};

const REPORT_EVERY: Duration = Duration::from_millis(200);

/// What is to be done for each task, and what becomes of its result.
pub trait Agenda {
    /// The job for a task whose inputs have ended, or `None` if it need not or cannot run.
    fn prepare(&mut self, id: TaskId) -> Option<Job>;

    fn finish(&mut self, ended: Ended);
}

/// A task to go through.
pub struct Slot {
    pub id: TaskId,
    pub turn: Turn,
    /// Whether it counts towards the progress.
    pub is_expected: bool,
}

pub struct Scheduler<'a> {
    results: &'a Results<'a>,
    control: &'a Control<'a>,
    executor: &'a mut dyn Executor,
    /// The keys that have been handed on. Each maps to the equal tasks that wait for it, or to `None` once it has ended.
    claimed: HashMap<Digest, Option<Vec<TaskId>>>,
    has_failed: bool,
}

/// The tasks of one call of `run`.
#[derive(Default)]
struct Round {
    /// Each task that has not ended, with the number of its inputs that have not.
    open: HashMap<TaskId, (Slot, usize)>,
    dependents: HashMap<TaskId, Vec<TaskId>>,
    /// For each class, the seconds that the longest chain of tasks waiting for it will take.
    tails: HashMap<Digest, f64>,
    /// For each class, how many tasks are expected to run and have not ended.
    left: HashMap<Digest, usize>,
    ready: VecDeque<TaskId>,
}

impl<'a> Scheduler<'a> {
    pub fn new(results: &'a Results, control: &'a Control, executor: &'a mut dyn Executor) -> Self {
        Self { results, control, executor, claimed: HashMap::new(), has_failed: false }
    }

    /// Whether an interruption or a failure has ended the run.
    pub fn is_stopping(&self) -> bool {
        self.control.is_interrupted() || (self.has_failed && !self.control.keep_going)
    }

    /// Goes through `slots`, which must be in the order of their tasks.
    pub fn run(&mut self, slots: Vec<Slot>, agenda: &mut dyn Agenda) -> Result<()> {
        let mut round = self.round(slots);
        let total = round.left.values().sum();
        let mut reported = Instant::now();
        loop {
            while let Some(id) = round.ready.pop_front() {
                self.admit(&mut round, id, agenda);
            }
            let Some(ended) = self.executor.advance(self.is_stopping())? else { return self.results.store.sync() };
            for ended in ended {
                self.has_failed |= ended.outcome.is_err();
                round.ready.extend(self.claimed.insert(ended.key, None).into_iter().flatten().flatten());
                self.close(&mut round, ended.id);
                agenda.finish(ended);
            }
            if reported.elapsed() >= REPORT_EVERY {
                (self.control.on_progress)(self.progress(&round, total));
                reported = Instant::now();
            }
        }
    }

    fn round(&self, slots: Vec<Slot>) -> Round {
        let tasks = &self.results.plan.tasks;
        let ids = HashSet::<TaskId>::from_iter(slots.iter().map(|slot| slot.id));
        let mut round = Round::default();
        for slot in slots.into_iter().rev() {
            let (id, class) = (slot.id, tasks[slot.id].shared.class);
            let chain =
                self.results.store.typical_seconds(class).unwrap_or(1.0) + round.tails.get(&class).unwrap_or(&0.0);
            let mut waiting = 0;
            for input in tasks[id].upstream().filter(|input| ids.contains(input)) {
                waiting += 1;
                round.dependents.entry(input).or_default().push(id);
                let tail = round.tails.entry(tasks[input].shared.class).or_default();
                *tail = tail.max(chain);
            }
            if waiting == 0 {
                round.ready.push_front(id);
            }
            *round.left.entry(class).or_default() += usize::from(slot.is_expected);
            round.open.insert(id, (slot, waiting));
        }
        round
    }

    fn admit(&mut self, round: &mut Round, id: TaskId, agenda: &mut dyn Agenda) {
        let Some(job) = agenda.prepare(id) else { return self.close(round, id) };
        match self.claimed.get_mut(&job.key) {
            Some(Some(followers)) => followers.push(id),
            // An equal task has failed, and this one would too.
            Some(None) => self.close(round, id),
            None => {
                self.claimed.insert(job.key, Some(Vec::new()));
                let tail = round.tails.get(&self.results.plan.tasks[id].shared.class).copied().unwrap_or(0.0);
                self.executor.queue(job, round.open[&id].0.turn, tail);
            }
        }
    }

    fn close(&self, round: &mut Round, id: TaskId) {
        if round.open.remove(&id).is_some_and(|(slot, _)| slot.is_expected) {
            round.left.entry(self.results.plan.tasks[id].shared.class).and_modify(|left| *left -= 1);
        }
        for dependent in round.dependents.remove(&id).into_iter().flatten().rev() {
            let Some((_, waiting)) = round.open.get_mut(&dependent) else { continue };
            *waiting -= 1;
            if *waiting == 0 {
                round.ready.push_back(dependent);
            }
        }
    }

    fn progress(&self, round: &Round, total: usize) -> Progress {
        let timed =
            |(&class, &tasks): (_, &usize)| Some((tasks, tasks as f64 * self.results.store.typical_seconds(class)?));
        let (timed, seconds) =
            round.left.iter().filter_map(timed).fold((0, 0.0), |sum, next| (sum.0 + next.0, sum.1 + next.1));
        let left: usize = round.left.values().sum();
        let width = self.executor.width().filter(|_| timed > 0 && 2 * timed >= left);
        let seconds_left = width.map(|width| seconds * left as f64 / (timed * width) as f64);
        Progress { done: total - left, total, seconds_left, activities: self.executor.activities() }
    }
}
