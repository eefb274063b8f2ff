//! The record of a run.

use crate::{
    calibration::{Levels, Score},
    surrogate::Prediction,
};

/// The records of one run, in order.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace {
    /// The levels that the records' calibration counts were taken at.
    pub levels: Levels,
    /// One record per step, preceded by one for the start if `record_start` was set.
    pub records: Vec<Record>,
}

/// The state of a run after one fit.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// The pool row that was just observed, from 0; `None` at the start.
    pub pick: Option<usize>,
    /// The best objective observed, minus the pool's best.
    pub regret: f64,
    /// The model's scores on the test set.
    pub score: Score,
    /// The μ and σ that the model gave the picked row before it was observed.
    pub expected: Option<(f64, f64)>,
    /// The predictions for the test set, at the steps that `PoolSearch::keep_predictions` lists.
    pub prediction: Option<Prediction>,
}

impl Trace {
    /// A trace that was recorded earlier.
    pub fn new(levels: Levels, records: Vec<Record>) -> Self {
        Self { levels, records }
    }
}

impl Record {
    /// A record that was made earlier.
    pub fn new(pick: Option<usize>, regret: f64, score: Score) -> Self {
        Self { pick, regret, score, expected: None, prediction: None }
    }
}
