//! The jobs that are out on the cluster: waiting for them, and copying their results into the cache.

use std::time::{Duration, Instant};

use calibo_base::{Error, Result};

use super::{
    cluster,
    spool::{Batch, Receipt},
};
use crate::{key::digest::Digest, results::store::Store, run::order::Order};

/// How long the cluster may go without answering, or without accepting any job, before the run fails.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// A task of a submitted job.
pub struct SentTask {
    pub key: Digest,
    pub class: Digest,
    /// The time of the result that it is to replace.
    supersedes: u64,
}

/// A job that was submitted, and whose results are not yet in.
pub struct SentJob {
    batch: Batch,
    index: usize,
    pub tasks: Vec<SentTask>,
    pub since: Instant,
    gone_since: Option<Instant>,
    /// Whether Slurm is known to have taken it. It is not if sbatch timed out, until the job is seen in the queue.
    pub is_confirmed: bool,
    /// Why it has not started.
    pub waits_for: Option<String>,
}

/// What became of a task whose job has ended.
pub enum Fate {
    Stored,
    Failed(Error),
    /// Its job ended without a word of it. The text is the end of that job's log.
    Lost(String),
}

impl SentJob {
    pub fn new(batch: &Batch, index: usize, orders: &[Order]) -> Self {
        let task =
            |order: &Order| SentTask { key: order.recipe.key(), class: order.class, supersedes: order.supersedes };
        let tasks = orders.iter().map(task).collect();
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

pub struct Submitted<'a> {
    store: &'a Store,
    pub jobs: Vec<SentJob>,
    /// When Slurm last told of its queue.
    pub answered: Instant,
    /// When Slurm last took a job.
    pub accepted: Instant,
}

impl<'a> Submitted<'a> {
    /// Takes over from controllers that died: their finished work is kept, and their queued jobs are waited for.
    pub fn adopt(store: &'a Store) -> Result<Self> {
        let queue = cluster::queue()?;
        let mut submitted = Self { store, jobs: Vec::new(), answered: Instant::now(), accepted: Instant::now() };
        for batch in Batch::all(store.folder()) {
            for index in 0.. {
                let Some(assignment) = batch.assignment(index)? else { break };
                let job = SentJob::new(&batch, index, &assignment.orders);
                if queue.contains_key(&(batch.name(), index)) {
                    submitted.jobs.push(job)
                } else {
                    submitted.take_in(&job)?
                }
            }
            submitted.tidy(&batch)?;
        }
        Ok(submitted)
    }

    /// Collects the jobs that have left the queue. One without a receipt is given `latency_seconds` to show it.
    pub fn collect(&mut self, latency_seconds: f64) -> Result<Vec<(Digest, Fate)>> {
        let queue = match (!self.jobs.is_empty()).then(cluster::queue) {
            None => return Ok(Vec::new()),
            Some(Err(_)) if self.answered.elapsed() < PATIENCE => return Ok(Vec::new()),
            Some(queue) => queue?,
        };
        self.answered = Instant::now();
        let mut ended = Vec::new();
        for (position, job) in self.jobs.iter_mut().enumerate() {
            let queued = queue.get(&(job.batch.name(), job.index));
            job.waits_for = queued.cloned().flatten();
            if queued.is_some() {
                (job.is_confirmed, job.gone_since) = (true, None);
            } else {
                let receipt = job.batch.receipt(job.index)?;
                let waited = job.gone_since.get_or_insert_with(Instant::now).elapsed();
                if receipt.is_some() || waited.as_secs_f64() >= latency_seconds {
                    ended.push((position, receipt));
                }
            }
        }
        let mut fates = Vec::new();
        for (position, receipt) in ended.into_iter().rev() {
            let job = self.jobs.remove(position);
            self.take_in(&job)?;
            fates.extend(self.fates(&job, receipt));
            self.tidy(&job.batch)?;
        }
        Ok(fates)
    }

    fn fates(&self, job: &SentJob, receipt: Option<Receipt>) -> Vec<(Digest, Fate)> {
        // A job that Slurm never took was not lost, unless Slurm has taken none for a long time.
        let was_taken =
            job.is_confirmed || job.batch.file(job.index, "log").exists() || self.accepted.elapsed() > PATIENCE;
        let mut failures = receipt.map(|receipt| receipt.failures).unwrap_or_default();
        let fate = |task: &SentTask| match failures.remove(&task.key) {
            _ if self.is_stored(task) => Some((task.key, Fate::Stored)),
            Some((message, hint)) => {
                Some((task.key, Fate::Failed(hint.into_iter().fold(Error::failure(message), Error::hint))))
            }
            None => was_taken.then(|| (task.key, Fate::Lost(job.batch.last_words(job.index)))),
        };
        job.tasks.iter().filter_map(fate).collect()
    }

    /// Cancels what is still queued or running, and returns the keys of the tasks that it has finished.
    pub fn withdraw(&mut self) -> Result<Vec<Digest>> {
        let jobs = std::mem::take(&mut self.jobs);
        let batches = || jobs.chunk_by(|a, b| a.batch == b.batch).map(|jobs| &jobs[0].batch);
        batches().map(cluster::cancel).fold(Ok(()), Result::and)?;
        jobs.iter().try_for_each(|job| self.take_in(job))?;
        batches().try_for_each(|batch| self.tidy(batch))?;
        Ok(jobs.iter().flat_map(|job| &job.tasks).filter(|task| self.is_stored(task)).map(|task| task.key).collect())
    }

    fn take_in(&self, job: &SentJob) -> Result<()> {
        let pack = job.batch.file(job.index, "pack");
        if pack.exists() { self.store.copy_in(&pack, 0) } else { Ok(()) }
    }

    fn is_stored(&self, task: &SentTask) -> bool {
        self.store.last_run(task.key) > task.supersedes
    }

    fn tidy(&self, batch: &Batch) -> Result<()> {
        if self.jobs.iter().all(|job| job.batch != *batch) {
            self.store.sync().map(|()| batch.remove())?;
        }
        Ok(())
    }
}
