//! What an audit found.

use std::collections::BTreeMap;

use calibo_base::{Error, Result};
use serde::Serialize;

use crate::{key::digest::Digest, results::manifest::Evidence};

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub problems: Vec<Finding>,
    /// Findings that are worth knowing but do not fail the audit.
    pub notes: Vec<Finding>,
    pub checked: Checked,
    pub tasks: Standings,
    pub carried: Vec<CarriedClass>,
    pub lenient: Lenient,
    /// How many tasks ran a program that may have read files unseen.
    pub unwatched: usize,
    /// Whether some tasks are stale only because their code has changed.
    pub can_carry: bool,
    /// How many tasks of each operation were run again, including those that ran only to supply an input.
    pub kinds: BTreeMap<String, usize>,
    pub skipped: Vec<Skipped>,
}

/// How many tasks are current, carried and stale.
#[derive(Debug, Default, Serialize)]
pub struct Standings {
    pub current: usize,
    pub carried: usize,
    pub stale: usize,
}

/// The tasks whose stages declare a `tolerance` or `not_compared`.
#[derive(Debug, Default, Serialize)]
pub struct Lenient {
    pub tasks: usize,
    /// How many were run again, and passed only because of that.
    pub differed: usize,
}

#[derive(Debug, Serialize)]
pub struct CarriedClass {
    pub result_set: String,
    pub operation: String,
    pub class: String,
    pub from: Digest,
    pub to: Digest,
    pub checked: usize,
    pub tasks: usize,
    pub bound: f64,
}

impl CarriedClass {
    pub fn new(result_set: &str, operation: &str, evidence: &Evidence) -> Self {
        let Evidence { class, from, to, checked, tasks, .. } = evidence.clone();
        Self {
            result_set: result_set.to_owned(),
            operation: operation.to_owned(),
            class,
            from,
            to,
            checked,
            tasks,
            bound: evidence.bound(),
        }
    }
}

/// An operation of which no task was run again.
#[derive(Debug, Serialize)]
pub struct Skipped {
    pub result_set: String,
    pub kind: String,
    pub reason: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// A file or a task.
    pub subject: String,
    pub message: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub records: usize,
    pub pins: usize,
    pub files: usize,
    pub derived: usize,
    pub recomputed: usize,
}

impl Findings {
    pub fn problem(&mut self, subject: impl ToString, message: impl Into<String>) {
        self.problems.push(Finding { subject: subject.to_string(), message: message.into() });
    }

    pub fn note(&mut self, subject: impl ToString, message: impl Into<String>) {
        self.notes.push(Finding { subject: subject.to_string(), message: message.into() });
    }

    /// Returns the value of `result`, or records its error as a problem so that the other checks can go on.
    pub fn attempt<T>(&mut self, subject: impl ToString, result: Result<T>) -> Option<T> {
        let spell =
            |error: Error| error.advice().map_or_else(|| error.to_string(), |advice| format!("{error}; {advice}"));
        result.map_err(|error| self.problem(subject, spell(error))).ok()
    }
}
