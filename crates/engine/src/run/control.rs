//! How a run is steered and watched.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use crate::spec::resources::Capacity;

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

impl<'a> Control<'a> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// Returns a function that any thread can call to learn whether it is too late to start a task.
    pub fn is_over(&self) -> impl Fn() -> bool + Copy + Send + Sync + use<'a> {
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
