//! Submits the ready tasks to Slurm, and copies the jobs' results into the cache.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant, SystemTime},
};

use calibo_base::{Error, Result};

use super::{
    Settings,
    cluster::{self, Answer},
    packing::pack,
    spool::{Batch, Receipt},
};
use crate::{
    digest::Digest,
    forecast::{Forecast, Prospect},
    ledger::Ledger,
    order::Order,
    plan::TaskId,
    resources::{Capacity, Resources},
    scheduler::{Control, Execution, Machine, Progress},
    work::Job,
};

const TICK: Duration = Duration::from_millis(50);
/// How long the cluster may go without answering, or without accepting any job, before the run fails.
const PATIENCE: Duration = Duration::from_secs(600);

/// Brings the wanted tasks up to date. However it ends, none of its jobs is left in the queue.
pub fn execute(ledger: &Ledger, forced: &[bool], settings: &Settings, control: &Control) -> Result<Execution> {
    cluster::check(settings, ledger.store.folder())?;
    let mut controller = Controller {
        ledger,
        settings,
        forced: ledger.wanted.iter().copied().filter(|&id| forced[id]).collect(),
        machine: Machine { capacity: Capacity { threads: u32::MAX, mebibytes: u32::MAX }, ..control.machine },
        largest_array: cluster::largest_array()?,
        most_jobs: settings.most_jobs,
        refusal: None,
        submitted: Vec::new(),
        owners: HashMap::new(),
        losses: HashMap::new(),
        settled: HashMap::new(),
        execution: Execution::default(),
        answered: Instant::now(),
        accepted: Instant::now(),
        deadline: control
            .deadline
            .map(|deadline| SystemTime::now() + deadline.saturating_duration_since(Instant::now())),
    };
    let outcome = controller.adopt().and_then(|()| controller.drive(control));
    outcome.and(controller.withdraw())?;
    ledger.store.sync()?;
    let Forecast { outputs, prospects, .. } = controller.survey().0;
    let outputs =
        outputs.into_iter().zip(prospects).map(|(known, prospect)| known.filter(|_| prospect == Prospect::Stays));
    Ok(Execution { outputs: outputs.collect(), ..controller.execution })
}

/// A job that was submitted, and whose results are not yet in.
struct SubmittedJob {
    batch: Batch,
    index: usize,
    /// The key and the class of each task, and the time of the result that it is to replace.
    tasks: Vec<(Digest, Digest, u64)>,
    since: Instant,
    gone_since: Option<Instant>,
    /// Whether Slurm is known to have taken it. It is not if sbatch timed out, until the job is seen in the queue.
    is_confirmed: bool,
    /// Why it has not started.
    waits_for: Option<String>,
}

struct Controller<'a> {
    ledger: &'a Ledger<'a>,
    settings: &'a Settings,
    /// The tasks whose stored results don't count.
    forced: HashSet<TaskId>,
    /// The cluster gives each task what it asks for.
    machine: Machine,
    largest_array: usize,
    /// It falls when the cluster is full, and rises again with each submission that is taken.
    most_jobs: usize,
    /// Why the latest submission was put off.
    refusal: Option<Error>,
    submitted: Vec<SubmittedJob>,
    /// The first task that asked for each key.
    owners: HashMap<Digest, TaskId>,
    losses: HashMap<Digest, usize>,
    /// For each key that this run has finished with, whether its task succeeded.
    settled: HashMap<Digest, bool>,
    execution: Execution,
    answered: Instant,
    /// When Slurm last took a job.
    accepted: Instant,
    /// After this time no job is submitted, and running jobs start no further task.
    deadline: Option<SystemTime>,
}

impl SubmittedJob {
    fn new(batch: &Batch, index: usize, orders: &[Order]) -> Self {
        let tasks = orders.iter().map(|order| (order.recipe.key(), order.class, order.supersedes)).collect();
        Self {
            batch: batch.clone(),
            index,
            tasks,
            since: Instant::now(),
            gone_since: None,
            is_confirmed: true,
            waits_for: None,
        }
    }
}

impl Controller<'_> {
    /// Takes over from controllers that died: their finished work is kept, and their queued jobs are waited for.
    fn adopt(&mut self) -> Result<()> {
        let queue = cluster::queue()?;
        for batch in Batch::all(self.ledger.store.folder()) {
            for index in 0.. {
                let Some(assignment) = batch.assignment(index)? else { break };
                let submission = SubmittedJob::new(&batch, index, &assignment.orders);
                if queue.contains_key(&(batch.name(), index)) {
                    self.submitted.push(submission)
                } else {
                    self.take_in(&submission)?
                }
            }
            self.tidy(&batch)?;
        }
        Ok(())
    }

    fn drive(&mut self, control: &Control) -> Result<()> {
        let mut ready = Vec::new();
        let mut left = 0;
        let mut has_news = true;
        let mut changed = Instant::now();
        let is_interrupted = || control.interrupted.load(Ordering::Relaxed);
        loop {
            if has_news {
                let forecast;
                (forecast, ready) = self.survey_and_derive();
                (left, changed) =
                    (self.ledger.wanted.iter().filter(|&&id| forecast.may_run(id)).count(), Instant::now());
            }
            if is_interrupted() || (!control.keep_going && !self.execution.failures.is_empty()) || ready.is_empty() {
                return Ok(());
            }
            if !self.is_late() {
                let failures = self.execution.failures.len();
                self.submit(&ready)?;
                has_news = self.execution.failures.len() > failures;
                if has_news {
                    continue;
                }
            } else if self.submitted.is_empty() {
                return Ok(());
            }
            let done = self.execution.ran.len();
            let activities = self.activities();
            (control.on_progress)(Progress { done, total: done + left, seconds_left: None, activities });
            // Poll often just after a change, when another is likely. Then slow down, to spare the cluster.
            let pause = (0.5 + changed.elapsed().as_secs_f64() / 2.0).min(self.settings.poll_seconds);
            let start = Instant::now();
            while start.elapsed().as_secs_f64() < pause && !is_interrupted() {
                thread::sleep(TICK);
            }
            has_news = self.collect()?;
        }
    }

    fn activities(&self) -> Vec<String> {
        let mut waiting = BTreeMap::<&String, usize>::new();
        self.submitted
            .iter()
            .flat_map(|job| &job.waits_for)
            .for_each(|reason| *waiting.entry(reason).or_default() += 1);
        let waiting = waiting.iter().map(|(reason, jobs)| format!("{jobs} pending ({reason})"));
        let refusal = self.refusal.iter().map(|reason| format!("waiting, since {reason}").replace('\n', " "));
        [format!("{} jobs on Slurm", self.submitted.len())].into_iter().chain(waiting).chain(refusal).collect()
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| SystemTime::now() >= deadline)
    }

    /// The forecast, and one job for each key that is ready to run or is running.
    fn survey(&mut self) -> (Forecast, Vec<Job>) {
        let ledger = self.ledger;
        loop {
            let forecast = Forecast::new(ledger, &|id| self.forced.contains(&id));
            let mut ready = Vec::new();
            let forced = self.forced.len();
            for &id in ledger.wanted.iter().filter(|&&id| forecast.prospects[id] >= Prospect::Needed) {
                let job = ledger
                    .recipe(id, &forecast.outputs)
                    .and_then(|recipe| Job::new(ledger, id, recipe, &forecast.outputs));
                let Some((key, job)) = job.map(|job| (job.recipe.key(), job)) else { continue };
                match self.settled.get(&key) {
                    Some(true) => drop(self.forced.remove(&id)),
                    None if *self.owners.entry(key).or_insert(id) == id => ready.push(job),
                    _ => {}
                }
            }
            if forced == self.forced.len() {
                return (forecast, ready);
            }
        }
    }

    /// Like `survey`, but first runs the ready derivations here, since they take less time than a submission.
    fn survey_and_derive(&mut self) -> (Forecast, Vec<Job>) {
        loop {
            let (forecast, ready) = self.survey();
            let (here, there): (Vec<Job>, Vec<Job>) =
                ready.into_iter().partition(|job| self.ledger.plan.tasks[job.id].operation.is_derivation());
            if here.is_empty() {
                return (forecast, there);
            }
            for job in here {
                self.settle(job.recipe.key(), job.run(self.ledger, self.machine, &drop, &|| false).map(drop));
            }
        }
    }

    fn settle(&mut self, key: Digest, outcome: Result<()>) {
        self.settled.insert(key, outcome.is_ok());
        if outcome.is_ok() {
            self.ledger.note_run(key);
        }
        match (self.owners.get(&key), outcome) {
            (Some(&id), Ok(())) => self.execution.ran.push(id),
            (Some(&id), Err(error)) => self.execution.failures.push((id, error)),
            (None, Ok(())) => {}
            (None, Err(_)) => drop(self.settled.remove(&key)),
        }
    }

    /// Returns the jobs to submit now, with their expected seconds. An untimed class sends one trial task first. The
    /// rest follow once that task is timed, or once it has been out for longer than a job should take.
    fn due<'j>(&self, ready: &'j [Job]) -> Vec<(&'j Job, f64)> {
        let submitted_tasks = || {
            self.submitted
                .iter()
                .flat_map(|submission| submission.tasks.iter().map(move |task| (task, submission.since)))
        };
        let keys: HashSet<Digest> = submitted_tasks().map(|(task, _)| task.0).collect();
        let mut first_submitted: HashMap<Digest, Instant> =
            submitted_tasks().map(|(task, since)| (task.1, since)).rev().collect();
        let whole_job = self.settings.job_seconds;
        let expected = |job: &'j Job| {
            let key = job.recipe.key();
            let class = self.ledger.plan.tasks[job.id].class;
            let seconds = match (self.ledger.store.typical_seconds(class), first_submitted.get(&class)) {
                _ if keys.contains(&key) => return None,
                // A task that keeps losing its job gets a job to itself, so that no other task is lost with it.
                _ if self.losses.get(&key) > Some(&1) => whole_job,
                (Some(seconds), _) => seconds,
                (None, Some(since)) => Some(whole_job).filter(|&seconds| since.elapsed().as_secs_f64() > seconds)?,
                (None, None) => {
                    first_submitted.insert(class, Instant::now());
                    whole_job / 100.0
                }
            };
            Some((job, seconds))
        };
        ready.iter().filter_map(expected).collect()
    }

    /// Submits as many of the due jobs as there is room for. The jobs of one array ask for the same resources.
    fn submit(&mut self, ready: &[Job]) -> Result<()> {
        if self.submitted.len() >= self.most_jobs {
            return Ok(());
        }
        let mut kinds = BTreeMap::<Resources, (Vec<&Job>, Vec<f64>)>::new();
        for (job, seconds) in self.due(ready) {
            let resources = Resources { retries: 0, ..job.resources(self.ledger, self.machine) };
            kinds.entry(resources).or_default().extend([(job, seconds)]);
        }
        for (resources, (due, seconds)) in kinds.into_iter().rev() {
            let room = self.most_jobs.saturating_sub(self.submitted.len());
            let packed = pack(&seconds, self.settings).into_iter().take(room);
            let jobs: Vec<Vec<&Job>> = packed.map(|tasks| tasks.into_iter().map(|task| due[task]).collect()).collect();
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
        let ledger = self.ledger;
        let batch = Batch::create(ledger.store.folder(), cluster::SCRIPT)?;
        let mut submitted = Vec::new();
        for (index, tasks) in array.iter().enumerate() {
            tasks.iter().try_for_each(|task| task.store_listings(ledger))?;
            let orders: Vec<Order> = tasks.iter().map(|task| task.order(ledger, self.machine)).collect();
            let locations = locate_inputs(ledger, &orders)?;
            submitted.push(SubmittedJob::new(&batch, index, &orders));
            batch.assign(index, orders, locations, self.deadline)?;
        }
        ledger.store.sync()?;
        let root = absolute(&ledger.plan.spec.root.join("."))?;
        let answer =
            cluster::submit(&batch, array.len(), resources, &root, self.settings).inspect_err(|_| batch.remove())?;
        let is_taken = matches!(answer, Answer::Taken);
        self.refusal = None;
        match answer {
            Answer::Taken => {
                self.accepted = Instant::now();
                self.most_jobs = (2 * self.most_jobs).min(self.settings.most_jobs);
            }
            Answer::Unknown => submitted.iter_mut().for_each(|job| job.is_confirmed = false),
            Answer::Postponed { reason, is_full } => {
                submitted.clear();
                if is_full {
                    self.most_jobs = (self.submitted.len() + array.len() / 2).max(1);
                }
                if self.submitted.is_empty() && self.answered.elapsed() > PATIENCE {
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
                    .for_each(|(key, ..)| self.settle(key, Err(error.clone())));
            }
        }
        if submitted.is_empty() {
            batch.remove();
        }
        self.submitted.extend(submitted);
        Ok(is_taken)
    }

    /// Collects the results of the jobs that have left the queue, and returns whether there were any.
    fn collect(&mut self) -> Result<bool> {
        let queue = match cluster::queue() {
            _ if self.submitted.is_empty() => return Ok(false),
            Err(_) if self.answered.elapsed() < PATIENCE => return Ok(false),
            queue => queue?,
        };
        self.answered = Instant::now();
        let mut ended = Vec::new();
        for (position, submission) in self.submitted.iter_mut().enumerate() {
            let queued = queue.get(&(submission.batch.name(), submission.index));
            submission.waits_for = queued.cloned().flatten();
            if queued.is_some() {
                (submission.is_confirmed, submission.gone_since) = (true, None);
            } else {
                let receipt = submission.batch.receipt(submission.index)?;
                let waited = submission.gone_since.get_or_insert_with(Instant::now).elapsed();
                if receipt.is_some() || waited.as_secs_f64() >= self.settings.latency_seconds {
                    ended.push((position, receipt));
                }
            }
        }
        let has_news = !ended.is_empty();
        for (position, receipt) in ended.into_iter().rev() {
            let submission = self.submitted.remove(position);
            self.take_in(&submission)?;
            self.account(&submission, receipt);
            self.tidy(&submission.batch)?;
        }
        Ok(has_news)
    }

    fn take_in(&self, submission: &SubmittedJob) -> Result<()> {
        let pack = submission.batch.file(submission.index, "pack");
        if pack.exists() { self.ledger.store.copy_in(&pack, 0) } else { Ok(()) }
    }

    fn is_stored(&self, &(key, _, supersedes): &(Digest, Digest, u64)) -> bool {
        self.ledger.store.outcome(key).is_some_and(|outcome| outcome.finished > supersedes)
    }

    fn account(&mut self, submission: &SubmittedJob, receipt: Option<Receipt>) {
        // A job that Slurm never took was not lost, unless Slurm has taken none for a long time.
        let was_taken = submission.is_confirmed
            || submission.batch.file(submission.index, "log").exists()
            || self.accepted.elapsed() > PATIENCE;
        let mut failures = receipt.map(|receipt| receipt.failures).unwrap_or_default();
        for task @ &(key, ..) in &submission.tasks {
            if self.is_stored(task) {
                self.settle(key, Ok(()));
            } else if let Some((message, hint)) = failures.remove(&key) {
                self.settle(key, Err(hint.into_iter().fold(Error::failure(message), Error::hint)));
            } else if was_taken && !self.is_late() {
                let losses = *self.losses.entry(key).and_modify(|losses| *losses += 1).or_insert(1);
                let own = self.owners.get(&key).map_or(0, |&id| self.ledger.plan.tasks[id].resources.retries);
                if losses > self.settings.retries.max(own as usize) {
                    let cause = format!(
                        "its job was lost {losses} times. The last one's log ends:\n{}",
                        submission.batch.last_words(submission.index)
                    );
                    self.settle(
                        key,
                        Err(Error::failure(cause).hint("raise `time`, `memory` or `retries` under [slurm]")),
                    );
                }
            }
        }
    }

    fn tidy(&self, batch: &Batch) -> Result<()> {
        if self.submitted.iter().all(|submission| submission.batch != *batch) {
            self.ledger.store.sync().map(|()| batch.remove())?;
        }
        Ok(())
    }

    /// Cancels what is still queued or running, and keeps what it has finished.
    fn withdraw(&mut self) -> Result<()> {
        let submitted = std::mem::take(&mut self.submitted);
        let batches = || submitted.chunk_by(|a, b| a.batch == b.batch);
        batches().map(|submitted| cluster::cancel(&submitted[0].batch)).fold(Ok(()), Result::and)?;
        for submission in &submitted {
            self.take_in(submission)?;
            let stored: Vec<Digest> =
                submission.tasks.iter().filter(|task| self.is_stored(task)).map(|task| task.0).collect();
            stored.into_iter().for_each(|key| self.settle(key, Ok(())));
        }
        batches().try_for_each(|submitted| self.tidy(&submitted[0].batch))
    }
}

/// Where a worker finds each input of `orders`. One that the cache lacks, such as a project's file, is added to it.
fn locate_inputs(ledger: &Ledger, orders: &[Order]) -> Result<BTreeMap<Digest, (PathBuf, u64)>> {
    let inputs = orders.iter().flat_map(|order| order.inputs.iter().flatten());
    let locate = |(_, digest): (&str, Digest)| {
        ledger.store.put_blob(ledger.blob(digest)?)?;
        let (_, pack, offset) = ledger.store.locate(digest)?;
        Ok((digest, (absolute(&pack)?, offset)))
    };
    inputs.flat_map(|files| files.contents.files()).map(locate).collect()
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| Error::reading(path, cause))
}
