//! What a run leaves behind.

use crate::calibration::{Levels, Score};

/// The records of one run, in order.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// The levels that the records' calibration counts were taken at.
    pub levels: Levels,
    /// One per step, after one for the start if that was asked for.
    pub records: Vec<Record>,
}

/// The state of a run after one fit.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The pool row that was just observed, from 0; `None` at the start.
    pub pick: Option<usize>,
    /// The best objective observed, minus the pool's best.
    pub regret: f64,
    /// The model on the test set.
    pub score: Score,
}
