//! Threads that take the ready tasks, the longest first.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::{
        Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use calibo_base::{Error, Result};

use crate::{
    digest::Digest,
    forecast::{Forecast, Prospect},
    ledger::{Ledger, Outputs, TaskOutput},
    plan::TaskId,
    resources::Capacity,
    work::Job,
};

const TICK: Duration = Duration::from_millis(200);
const SYNC_EVERY: Duration = Duration::from_secs(5);

/// Where tasks run.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub capacity: Capacity,
    /// Whether a failed task leaves its folder behind.
    pub keep_failed: bool,
}

pub struct Control<'a> {
    pub machine: Machine,
    pub keep_going: bool,
    /// Once it is set, no further task starts.
    pub interrupted: &'a AtomicBool,
    /// No task starts after this time. With a deadline, the tasks of one part are started before those of the next.
    pub deadline: Option<Instant>,
    pub on_progress: &'a dyn Fn(Progress),
}

impl Control<'_> {
    pub fn threads(&self) -> usize {
        self.machine.capacity.threads as usize
    }

    /// Returns a function that any thread can call to learn whether it is too late to start a task.
    pub fn is_over(&self) -> impl Fn() -> bool + Sync {
        let Self { interrupted, deadline, .. } = *self;
        move || interrupted.load(Ordering::Relaxed) || deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

#[derive(Debug)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    /// An estimate from the recorded times of similar tasks, or `None` while most remaining tasks have no such time.
    pub seconds_left: Option<f64>,
    /// The latest progress message of each running task.
    pub activities: Vec<String>,
}

#[derive(Default)]
pub struct Execution {
    pub outputs: Outputs,
    pub ran: Vec<TaskId>,
    pub failures: Vec<(TaskId, Error)>,
}

/// Brings the wanted tasks up to date.
pub fn execute(ledger: &Ledger, force: &(dyn Fn(TaskId) -> bool + Sync), control: &Control) -> Result<Execution> {
    let mut execution = Execution::default();
    // A task may turn out to need an input of which only the digest is known. The next round computes that input.
    loop {
        let force = |id: TaskId| force(id) && execution.outputs.get(id).is_none_or(Option::is_none);
        let forecast = Forecast::new(ledger, &force);
        if forecast.is_idle() {
            return Ok(Execution { outputs: forecast.outputs, ..execution });
        }
        let Forecast { prospects, outputs, .. } = forecast;
        drop(outputs);
        let round = Round::new(ledger, &prospects, &force, control.deadline.is_some()).run(control)?;
        let is_stuck = round.ran.is_empty();
        execution = Execution { ran: [execution.ran, round.ran].concat(), ..round };
        if is_stuck || !execution.failures.is_empty() || control.is_over()() {
            return Ok(execution);
        }
    }
}

struct Round<'a> {
    ledger: &'a Ledger<'a>,
    prospects: &'a [Prospect],
    force: &'a (dyn Fn(TaskId) -> bool + Sync),
    dependents: Vec<Vec<TaskId>>,
    /// For each class, the seconds that the longest chain of tasks waiting for it will take.
    tails: HashMap<Digest, f64>,
    turns: Vec<Turn>,
}

/// The order in which tasks start when there is a deadline. A task's turn begins with its part, which is the first
/// committed task that needs it. Without a deadline, all tasks have the same turn.
type Turn = (TaskId, TaskId);

#[derive(Default)]
struct State {
    execution: Execution,
    /// How many of each task's inputs are still unknown.
    waiting: Vec<usize>,
    /// The jobs that are ready to run, by turn and class.
    ready: BTreeMap<(Turn, Digest), VecDeque<Job>>,
    /// For each class, how many tasks are expected to run and have not finished.
    left: HashMap<Digest, usize>,
    /// The keys that this round runs. Each maps to the equal tasks that wait for it, or to `None` once it is stored.
    claimed: HashMap<Digest, Option<Vec<TaskId>>>,
    running: usize,
    /// What the running tasks leave of the machine.
    free: Capacity,
    activities: BTreeMap<TaskId, String>,
}

impl<'a> Round<'a> {
    fn new(
        ledger: &'a Ledger,
        prospects: &'a [Prospect],
        force: &'a (dyn Fn(TaskId) -> bool + Sync),
        goes_by_parts: bool,
    ) -> Self {
        let tasks = &ledger.plan.tasks;
        let mut parts = vec![TaskId::MAX; tasks.len()];
        let mut dependents = vec![Vec::new(); tasks.len()];
        let mut tails = HashMap::<Digest, f64>::new();
        for &id in ledger.wanted.iter().rev().filter(|id| !ledger.pins.contains_key(id)) {
            let class = tasks[id].class;
            let chain = ledger.store.typical_seconds(class).unwrap_or(1.0) + tails.get(&class).unwrap_or(&0.0);
            let is_committed = ledger.plan.stage_of(id).is_in_parts || !tasks[id].publish.is_empty();
            if goes_by_parts && is_committed && prospects[id] != Prospect::Stays {
                parts[id] = id;
            }
            for input in tasks[id].upstream() {
                parts[input] = parts[input].min(parts[id]);
                dependents[input].push(id);
                let tail = tails.entry(tasks[input].class).or_default();
                *tail = tail.max(chain);
            }
        }
        // A committed task follows its last input at once. If two stages sum up the same runs, a run that is cut off
        // then leaves both of their parts, and the next one need not repeat those runs for the second stage.
        let turn = |(id, &part): (TaskId, &TaskId)| match part == id {
            true => (tasks[id].upstream().map(|input| parts[input]).max().unwrap_or(id), id),
            false => (part, part),
        };
        let turns = parts.iter().enumerate().map(turn).collect();
        Self { ledger, prospects, force, dependents, tails, turns }
    }

    fn is_expected(&self, id: TaskId) -> bool {
        self.prospects[id] >= Prospect::MayRun
    }

    fn run(&self, control: &Control) -> Result<Execution> {
        let (tasks, wanted) = (&self.ledger.plan.tasks, &self.ledger.wanted);
        let mut state = State { waiting: vec![0; tasks.len()], free: control.machine.capacity, ..State::default() };
        state.execution.outputs = vec![None; tasks.len()];
        self.dependents.iter().flatten().for_each(|&id| state.waiting[id] += 1);
        wanted
            .iter()
            .filter(|&&id| self.is_expected(id))
            .for_each(|&id| *state.left.entry(tasks[id].class).or_default() += 1);
        let total: usize = state.left.values().sum();
        let roots = wanted.iter().copied().filter(|&id| state.waiting[id] == 0).collect();
        self.admit(&mut state, roots);

        let state = Mutex::new(state);
        let changed = Condvar::new();
        let worker_left = std::sync::mpsc::channel::<()>();
        let Control { keep_going, machine, .. } = *control;
        let is_over = control.is_over();
        let stops = |state: &State| is_over() || (!keep_going && !state.execution.failures.is_empty());
        thread::scope(|scope| {
            let (alive, all_done) = worker_left;
            for worker in 0..control.threads().clamp(1, total.max(1)) {
                let alive = alive.clone();
                let work = || self.work(&state, &changed, machine, &stops);
                match thread::Builder::new().spawn_scoped(scope, move || (work(), drop(alive))) {
                    Err(cause) if worker == 0 => return Err(Error::failure(format!("cannot start a thread: {cause}"))),
                    Err(_) => break,
                    Ok(_) => {}
                }
            }
            drop(alive);
            let mut synced = Instant::now();
            while all_done.recv_timeout(TICK) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                let progress = self.progress(&lock(&state), total, control.threads());
                (control.on_progress)(progress);
                if synced.elapsed() > SYNC_EVERY {
                    self.ledger.store.sync()?;
                    synced = Instant::now();
                }
            }
            self.ledger.store.sync()
        })?;
        Ok(state.into_inner().unwrap_or_else(PoisonError::into_inner).execution)
    }

    fn work(&self, shared: &Mutex<State>, changed: &Condvar, machine: Machine, stops: &dyn Fn(&State) -> bool) {
        let mut state = lock(shared);
        while !stops(&state) {
            let Some(job) = self.longest(&mut state, machine) else {
                if state.running == 0 {
                    break;
                }
                state = changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            let resources = job.resources(self.ledger, machine);
            state.free.take(resources);
            state.running += 1;
            drop(state);
            let id = job.id;
            let key = job.recipe.key();
            let report = |activity| drop(lock(shared).activities.insert(id, activity));
            let result = job.run(self.ledger, machine, &report, &|| stops(&lock(shared)));
            state = lock(shared);
            state.free.release(resources);
            state.running -= 1;
            state.activities.remove(&id);
            match result {
                Ok(known) => {
                    state.execution.ran.push(id);
                    let mut ready = state.claimed.insert(key, None).flatten().unwrap_or_default();
                    self.settle(&mut state, id, known, &mut ready);
                    self.admit(&mut state, ready);
                }
                Err(error) => state.execution.failures.push((id, error)),
            }
            changed.notify_all();
        }
    }

    /// Takes the job that heads the longest chain, among those that fit beside the running ones. An untimed class goes
    /// first, so that estimates improve early.
    fn longest(&self, state: &mut State, machine: Machine) -> Option<Job> {
        let rank = |class: &Digest| {
            self.ledger.store.typical_seconds(*class).unwrap_or(1e9) + self.tails.get(class).unwrap_or(&0.0)
        };
        let (first_turn, _) = *state.ready.keys().next()?;
        let fits = |job: &Job| state.free.fits(job.resources(self.ledger, machine));
        let queues = state.ready.iter().take_while(|((turn, _), _)| *turn == first_turn);
        let classes = queues.filter(|(_, jobs)| jobs.front().is_some_and(fits)).map(|(queue, _)| queue);
        let (_, next) = classes.map(|queue| (rank(&queue.1), *queue)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let queue = state.ready.get_mut(&next)?;
        let job = queue.pop_front();
        if queue.is_empty() {
            state.ready.remove(&next);
        }
        job
    }

    /// Finds the result of each task whose inputs are all known, or queues it.
    fn admit(&self, state: &mut State, mut ready: Vec<TaskId>) {
        let ledger = self.ledger;
        ready.reverse();
        while let Some(id) = ready.pop() {
            if let Some((known, _)) = ledger.pins.get(&id) {
                self.settle(state, id, known.clone(), &mut ready);
                continue;
            }
            let Some(recipe) = ledger.recipe(id, &state.execution.outputs) else { continue };
            let key = recipe.key();
            let known = match state.claimed.get_mut(&key) {
                Some(Some(followers)) => {
                    followers.push(id);
                    continue;
                }
                None if (self.force)(id) => None,
                _ => ledger.find(id, &recipe).filter(|known| known.is_whole || self.prospects[id] != Prospect::Needed),
            };
            if let Some(known) = known {
                self.settle(state, id, known, &mut ready);
            } else if let Some(job) = Job::new(ledger, id, recipe, &state.execution.outputs) {
                state.claimed.insert(key, Some(Vec::new()));
                state.ready.entry((self.turns[id], ledger.plan.tasks[id].class)).or_default().push_back(job);
            }
        }
    }

    fn settle(&self, state: &mut State, id: TaskId, known: TaskOutput, ready: &mut Vec<TaskId>) {
        state.execution.outputs[id] = Some(known);
        if self.is_expected(id) {
            state.left.entry(self.ledger.plan.tasks[id].class).and_modify(|left| *left -= 1);
        }
        for &dependent in &self.dependents[id] {
            state.waiting[dependent] -= 1;
            if state.waiting[dependent] == 0 {
                ready.push(dependent);
            }
        }
    }

    fn progress(&self, state: &State, total: usize, threads: usize) -> Progress {
        let timed = state
            .left
            .iter()
            .filter_map(|(&class, &tasks)| Some((tasks, tasks as f64 * self.ledger.store.typical_seconds(class)?)));
        let (timed, seconds) = timed.fold((0, 0.0), |sum, next| (sum.0 + next.0, sum.1 + next.1));
        let left: usize = state.left.values().sum();
        let seconds_left = (timed > 0 && 2 * timed >= left).then(|| seconds * left as f64 / (timed * threads) as f64);
        Progress { done: total - left, total, seconds_left, activities: state.activities.values().cloned().collect() }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
