//! The executor that runs jobs in threads of this process, the longest first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, Scope, ScopedJoinHandle},
    time::{Duration, Instant},
};

use calibo_base::{Error, Result};

use super::{
    control::Control,
    executor::{Ended, Executor, Turn},
    job::Job,
};
use crate::{
    key::digest::Digest,
    plan::TaskId,
    results::Results,
    spec::resources::{Capacity, Resources},
};

const TICK: Duration = Duration::from_millis(200);
const SYNC_EVERY: Duration = Duration::from_secs(5);

/// A turn, the bits of a number of seconds, which sort as it does, and a class.
type Rank = (Turn, Reverse<u64>, Digest);

/// What the threads share.
struct Floor {
    jobs: Mutex<Receiver<Job>>,
    activities: Mutex<BTreeMap<TaskId, String>>,
    is_stopping: AtomicBool,
}

struct Pool<'scope, 'a> {
    results: &'a Results<'a>,
    control: &'a Control<'a>,
    floor: &'a Floor,
    scope: &'scope Scope<'scope, 'a>,
    threads: Vec<ScopedJoinHandle<'scope, ()>>,
    /// The jobs that have not started, by turn and class, with that class's tail.
    ready: BTreeMap<(Turn, Digest), (f64, VecDeque<Job>)>,
    /// Those queues by turn, and then by the length of their chain as it was last known.
    ranking: BTreeSet<Rank>,
    start: Sender<Job>,
    ended: (Sender<Ended>, Receiver<Ended>),
    running: usize,
    /// What the running jobs leave of the machine.
    free: Capacity,
    synced: Instant,
}

/// Calls `work` with the executor. It starts no thread until there is a job.
pub fn with<T>(results: &Results, control: &Control, work: impl FnOnce(&mut dyn Executor) -> Result<T>) -> Result<T> {
    let (start, jobs) = mpsc::channel();
    let floor = Floor { jobs: Mutex::new(jobs), activities: Mutex::default(), is_stopping: AtomicBool::new(false) };
    thread::scope(|scope| {
        work(&mut Pool {
            results,
            control,
            floor: &floor,
            scope,
            threads: Vec::new(),
            ready: BTreeMap::new(),
            ranking: BTreeSet::new(),
            start,
            ended: mpsc::channel(),
            running: 0,
            free: control.machine.capacity,
            synced: Instant::now(),
        })
    })
}

impl Pool<'_, '_> {
    fn resources(&self, id: TaskId) -> Resources {
        self.results.plan.tasks[id].resources.within(self.control.machine.capacity)
    }

    /// An untimed class goes first, so that estimates improve early.
    fn rank(&self, turn: Turn, class: Digest) -> Rank {
        let seconds = self.results.store.typical_seconds(class).unwrap_or(1e9) + self.ready[&(turn, class)].0;
        (turn, Reverse(seconds.to_bits()), class)
    }

    /// The queue that heads the longest chain, among those whose next job fits beside the running ones.
    fn longest(&mut self) -> Option<Rank> {
        loop {
            let first_turn = self.ranking.first()?.0;
            let fits = |&&(turn, _, class): &&Rank| {
                self.ready[&(turn, class)].1.front().is_some_and(|job| self.free.fits(self.resources(job.id)))
            };
            let known = *self.ranking.iter().take_while(|rank| rank.0 == first_turn).find(fits)?;
            let now = self.rank(known.0, known.2);
            if now == known {
                return Some(known);
            }
            self.ranking.remove(&known);
            self.ranking.insert(now);
        }
    }

    fn add_thread(&mut self) -> io::Result<()> {
        let (results, floor, ended) = (self.results, self.floor, self.ended.0.clone());
        let (machine, is_over) = (self.control.machine, self.control.is_over());
        let work = move || {
            let next = || lock(&floor.jobs).recv();
            while let Ok(job) = next() {
                let report = |activity| drop(lock(&floor.activities).insert(job.id, activity));
                let outcome =
                    job.run(results, machine, &report, &|| is_over() || floor.is_stopping.load(Ordering::Relaxed));
                lock(&floor.activities).remove(&job.id);
                drop(ended.send(Ended { id: job.id, key: job.key, outcome }));
            }
        };
        thread::Builder::new().spawn_scoped(self.scope, work).map(|thread| self.threads.push(thread))
    }
}

impl Executor for Pool<'_, '_> {
    fn queue(&mut self, job: Job, turn: Turn, tail: f64) {
        let class = self.results.plan.tasks[job.id].shared.class;
        let (_, jobs) = self.ready.entry((turn, class)).or_insert((tail, VecDeque::new()));
        jobs.push_back(job);
        if jobs.len() == 1 {
            self.ranking.insert(self.rank(turn, class));
        }
    }

    fn advance(&mut self, is_stopping: bool) -> Result<Option<Vec<Ended>>> {
        self.floor.is_stopping.store(is_stopping, Ordering::Relaxed);
        while !is_stopping
            && !self.control.is_over()()
            && self.free.threads > 0
            && let Some(rank) = self.longest()
        {
            if self.running == self.threads.len()
                && let Err(cause) = self.add_thread()
            {
                match self.running {
                    0 => return Err(Error::failure(format!("cannot start a thread: {cause}"))),
                    _ => break,
                }
            }
            let queue = (rank.0, rank.2);
            let Some(job) = self.ready.get_mut(&queue).and_then(|(_, jobs)| jobs.pop_front()) else { break };
            if self.ready[&queue].1.is_empty() {
                self.ready.remove(&queue);
                self.ranking.remove(&rank);
            }
            self.free.take(self.resources(job.id));
            self.running += 1;
            drop(self.start.send(job));
        }
        if self.running == 0 {
            return Ok(None);
        } else if self.threads.iter().any(ScopedJoinHandle::is_finished) {
            return Err(Error::failure("a thread has panicked").hint("this is a bug in calibo"));
        }
        let ended = Vec::from_iter(self.ended.1.recv_timeout(TICK).into_iter().chain(self.ended.1.try_iter()));
        for job in &ended {
            self.free.release(self.resources(job.id));
            self.running -= 1;
        }
        if self.synced.elapsed() > SYNC_EVERY {
            self.results.store.sync()?;
            self.synced = Instant::now();
        }
        Ok(Some(ended))
    }

    fn activities(&self) -> Vec<String> {
        lock(&self.floor.activities).values().cloned().collect()
    }

    fn width(&self) -> Option<usize> {
        Some(self.control.machine.capacity.threads as usize)
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
