//! What the scheduler needs of a place where jobs run.

use calibo_base::Result;

use super::job::Job;
use crate::{key::digest::Digest, plan::TaskId};

/// Jobs with an earlier turn start first.
pub type Turn = (usize, usize);

/// A job that has run. If it succeeded, its result is in the cache.
pub struct Ended {
    pub id: TaskId,
    pub key: Digest,
    pub outcome: Result<()>,
}

pub trait Executor {
    /// Takes a job whose inputs are ready. `tail` is the seconds of the longest chain of work that waits for its class.
    fn queue(&mut self, job: Job, turn: Turn, tail: f64);

    /// Starts what it can unless `is_stopping`, waits a little, and returns the jobs that have ended. It returns `None`
    /// once nothing runs and nothing more will start.
    fn advance(&mut self, is_stopping: bool) -> Result<Option<Vec<Ended>>>;

    /// A few words on what is going on.
    fn activities(&self) -> Vec<String>;

    /// How many jobs run at once, if that is known.
    fn width(&self) -> Option<usize>;
}
