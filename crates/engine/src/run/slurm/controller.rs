//! The executor that packs jobs into Slurm's job arrays.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use calibo_base::{Error, Result};

use super::{
    cluster::{self, Answer},
    packing::pack,
    spool::Batch,
    submitted::{Fate, PATIENCE, SentJob, Submitted},
};
use crate::{
    key::digest::Digest,
    results::Results,
    run::{
        control::{Control, Machine},
        executor::{Ended, Executor, Turn},
        job::Job,
        order::Order,
    },
    spec::{
        resources::{Capacity, Resources},
        slurm::Settings,
    },
};

const TICK: Duration = Duration::from_millis(50);

/// Calls `work` with the executor. However that ends, none of its jobs is left in the queue.
pub fn with<T>(
    results: &Results,
    settings: &Settings,
    control: &Control,
    work: impl FnOnce(&mut dyn Executor) -> Result<T>,
) -> Result<T> {
    cluster::check(settings, results.store.folder())?;
    let mut controller = Controller {
        results,
        settings,
        control,
        machine: Machine { capacity: Capacity { threads: u32::MAX, mebibytes: u32::MAX }, ..control.machine },
        largest_array: cluster::largest_array()?,
        most_jobs: settings.most_jobs,
        refusal: None,
        ready: HashMap::new(),
        submitted: Submitted::adopt(results.store)?,
        losses: HashMap::new(),
        ended: Vec::new(),
        changed: Instant::now(),
        deadline: control
            .deadline
            .map(|deadline| SystemTime::now() + deadline.saturating_duration_since(Instant::now())),
    };
    let outcome = work(&mut controller);
    let withdrawn = controller.submitted.withdraw();
    outcome.and_then(|value| withdrawn.map(|_| value))
}

struct Controller<'a> {
    results: &'a Results<'a>,
    settings: &'a Settings,
    control: &'a Control<'a>,
    /// The cluster gives each task what it asks for.
    machine: Machine,
    largest_array: usize,
    /// It falls when the cluster is full, and rises again with each submission that is taken.
    most_jobs: usize,
    /// Why the latest submission was put off.
    refusal: Option<Error>,
    /// The tasks that have not ended, submitted or not, by key.
    ready: HashMap<Digest, Rc<Job>>,
    submitted: Submitted<'a>,
    losses: HashMap<Digest, usize>,
    ended: Vec<Ended>,
    /// When a job last ended.
    changed: Instant,
    /// After this time no job is submitted, and running jobs start no further task.
    deadline: Option<SystemTime>,
}

impl Executor for Controller<'_> {
    fn queue(&mut self, job: Job, _: Turn, _: f64) {
        // A derivation takes less time than a submission.
        if self.results.plan.tasks[job.id].shared.is_derivation {
            let outcome = job.run(self.results, self.machine, &drop, &|| false);
            self.ended.push(Ended { id: job.id, key: job.key, outcome });
        } else {
            self.ready.insert(job.key, Rc::new(job));
        }
    }

    fn advance(&mut self, is_stopping: bool) -> Result<Option<Vec<Ended>>> {
        if is_stopping {
            self.submitted.withdraw()?.into_iter().for_each(|key| self.settle(key, Ok(())));
        } else if self.ended.is_empty() && !self.is_late() {
            self.submit()?;
        }
        if self.ended.is_empty() {
            if is_stopping || self.ready.is_empty() || (self.is_late() && self.submitted.jobs.is_empty()) {
                return Ok(None);
            }
            self.wait()?;
        }
        Ok(Some(std::mem::take(&mut self.ended)))
    }

    fn activities(&self) -> Vec<String> {
        let mut waiting = BTreeMap::<&String, usize>::new();
        self.submitted
            .jobs
            .iter()
            .flat_map(|job| &job.waits_for)
            .for_each(|reason| *waiting.entry(reason).or_default() += 1);
        let waiting = waiting.iter().map(|(reason, jobs)| format!("{jobs} pending ({reason})"));
        let refusal = self.refusal.iter().map(|reason| format!("waiting, since {reason}").replace('\n', " "));
        [format!("{} jobs on Slurm", self.submitted.jobs.len())].into_iter().chain(waiting).chain(refusal).collect()
    }

    fn width(&self) -> Option<usize> {
        None
    }
}

impl Controller<'_> {
    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| SystemTime::now() >= deadline)
    }

    /// Pauses, and then looks at the queue: often just after a change, when another is likely, and seldom later.
    fn wait(&mut self) -> Result<()> {
        let pause = (0.5 + self.changed.elapsed().as_secs_f64() / 2.0).min(self.settings.poll_seconds);
        let start = Instant::now();
        while start.elapsed().as_secs_f64() < pause && !self.control.is_interrupted() {
            thread::sleep(TICK);
        }
        for (key, fate) in self.submitted.collect(self.settings.latency_seconds)? {
            self.changed = Instant::now();
            match fate {
                Fate::Stored => self.settle(key, Ok(())),
                Fate::Failed(error) => self.settle(key, Err(error)),
                Fate::Lost(_) if self.is_late() => {}
                Fate::Lost(last_words) => {
                    let losses = *self.losses.entry(key).and_modify(|losses| *losses += 1).or_insert(1);
                    let own = self.ready.get(&key).map_or(0, |job| self.results.plan.tasks[job.id].resources.retries);
                    if losses > self.settings.retries.max(own as usize) {
                        let cause = format!("its job was lost {losses} times. The last one's log ends:\n{last_words}");
                        self.settle(
                            key,
                            Err(Error::failure(cause).hint("raise `time`, `memory` or `retries` under [slurm]")),
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// An adopted job may end before its task is ready. Its result is then found in the cache.
    fn settle(&mut self, key: Digest, outcome: Result<()>) {
        if outcome.is_ok() {
            self.results.note_run(key);
        }
        self.ended.extend(self.ready.remove(&key).map(|job| Ended { id: job.id, key, outcome }));
    }

    /// Returns the jobs to submit now, with their expected seconds. An untimed class sends one trial task first. The
    /// rest follow once that task is timed, or once it has been out for longer than a job should take.
    fn due(&self) -> Vec<(Rc<Job>, f64)> {
        let sent = || self.submitted.jobs.iter().flat_map(|job| job.tasks.iter().map(move |task| (task, job.since)));
        let keys: HashSet<Digest> = sent().map(|(task, _)| task.key).collect();
        let mut first_sent: HashMap<Digest, Instant> = sent().map(|(task, since)| (task.class, since)).rev().collect();
        let mut unsent = Vec::from_iter(self.ready.values().filter(|job| !keys.contains(&job.key)).cloned());
        unsent.sort_by_key(|job| job.id);
        let whole_job = self.settings.job_seconds;
        let expected = |job: Rc<Job>| {
            let class = self.results.plan.tasks[job.id].shared.class;
            let seconds = match (self.results.store.typical_seconds(class), first_sent.get(&class)) {
                // A task that keeps losing its job gets a job to itself, so that no other task is lost with it.
                _ if self.losses.get(&job.key) > Some(&1) => whole_job,
                (Some(seconds), _) => seconds,
                (None, Some(since)) => Some(whole_job).filter(|&seconds| since.elapsed().as_secs_f64() > seconds)?,
                (None, None) => {
                    first_sent.insert(class, Instant::now());
                    whole_job / 100.0
                }
            };
            Some((job, seconds))
        };
        unsent.into_iter().filter_map(expected).collect()
    }

    /// Submits as many of the due jobs as there is room for. The jobs of one array ask for the same resources.
    fn submit(&mut self) -> Result<()> {
        if self.submitted.jobs.len() >= self.most_jobs {
            return Ok(());
        }
        let mut kinds = BTreeMap::<Resources, (Vec<Rc<Job>>, Vec<f64>)>::new();
        for (job, seconds) in self.due() {
            let resources = Resources { retries: 0, ..job.resources(self.results, self.machine) };
            kinds.entry(resources).or_default().extend([(job, seconds)]);
        }
        for (resources, (due, seconds)) in kinds.into_iter().rev() {
            let room = self.most_jobs.saturating_sub(self.submitted.jobs.len());
            let packed = pack(&seconds, self.settings).into_iter().take(room);
            let jobs: Vec<Vec<&Job>> =
                packed.map(|tasks| tasks.into_iter().map(|task| &*due[task]).collect()).collect();
            for array in jobs.chunks(self.largest_array) {
                if !self.submit_array(array, resources)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Returns whether the cluster took the array.
    fn submit_array(&mut self, array: &[Vec<&Job>], resources: Resources) -> Result<bool> {
        let results = self.results;
        let batch = Batch::create(results.store.folder(), cluster::SCRIPT)?;
        let mut submitted = Vec::new();
        for (index, tasks) in array.iter().enumerate() {
            tasks.iter().try_for_each(|task| task.store_listings(results))?;
            let order = |task: &&Job| {
                let written_params = Some(results.plan.written_params(task.id)?.json());
                Ok(Order { written_params, ..task.order(results, self.machine) })
            };
            let orders = tasks.iter().map(order).collect::<Result<Vec<_>>>()?;
            let locations = locate_inputs(results, &orders)?;
            submitted.push(SentJob::new(&batch, index, &orders));
            batch.assign(index, orders, locations, self.deadline)?;
        }
        results.store.sync()?;
        let root = absolute(&results.plan.spec.root.join("."))?;
        let answer =
            cluster::submit(&batch, array.len(), resources, &root, self.settings).inspect_err(|_| batch.remove())?;
        let is_taken = matches!(answer, Answer::Taken);
        self.refusal = None;
        match answer {
            Answer::Taken => {
                self.submitted.accepted = Instant::now();
                self.most_jobs = (2 * self.most_jobs).min(self.settings.most_jobs);
            }
            Answer::Unknown => submitted.iter_mut().for_each(|job| job.is_confirmed = false),
            Answer::Postponed { reason, is_full } => {
                submitted.clear();
                if is_full {
                    self.most_jobs = (self.submitted.jobs.len() + array.len() / 2).max(1);
                }
                if self.submitted.jobs.is_empty() && self.submitted.answered.elapsed() > PATIENCE {
                    batch.remove();
                    return Err(reason
                        .context("the cluster takes no job")
                        .hint("wait for it, or for your other jobs to end"));
                }
                self.refusal = Some(reason);
            }
            Answer::Rejected(error) => {
                submitted
                    .drain(..)
                    .flat_map(|job| job.tasks)
                    .for_each(|task| self.settle(task.key, Err(error.clone())));
            }
        }
        if submitted.is_empty() {
            batch.remove();
        }
        self.submitted.jobs.extend(submitted);
        Ok(is_taken)
    }
}

/// Where a worker finds each input of `orders`. One that the cache lacks, such as a project's file, is added to it.
fn locate_inputs(results: &Results, orders: &[Order]) -> Result<BTreeMap<Digest, (PathBuf, u64)>> {
    let inputs = orders.iter().flat_map(|order| order.inputs.iter().flatten());
    let locate = |(_, digest): (&str, Digest)| {
        results.store.put_blob(results.blobs.find(digest)?)?;
        let (_, pack, offset) = results.store.locate(digest)?;
        Ok((digest, (absolute(&pack)?, offset)))
    };
    inputs.flat_map(|files| files.contents.files()).map(locate).collect()
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| Error::reading(path, cause))
}
