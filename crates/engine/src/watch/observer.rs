//! The watch over one attempt at a task. It takes in every program that the task's thread starts.

use std::{
    cell::RefCell,
    env, io,
    process::{Child, Command},
    sync::Arc,
};

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
use super::supervisor;
use super::{sorting, trace::Trace};
use crate::key::reads::Reads;

thread_local! {
    /// A surrogate starts its program deep inside an optimisation, which knows nothing of tasks.
    static CURRENT: RefCell<Option<Observer>> = const { RefCell::new(None) };
}

pub struct Observer {
    is_enabled: bool,
    /// It is there once a program has started.
    trace: Option<Arc<Trace>>,
}

impl Observer {
    /// Calls `work`, and watches the programs that it starts if `is_enabled`.
    pub fn over<T>(is_enabled: bool, work: impl FnOnce() -> T) -> (T, Self) {
        let is_enabled = is_enabled && env::var_os("CALIBO_WATCH").is_none_or(|value| value != "off");
        CURRENT.set(Some(Self { is_enabled, trace: None }));
        (work(), CURRENT.take().unwrap_or(Self { is_enabled, trace: None }))
    }

    /// Whether a program was denied the privileges of its set-user-ID bit, as any watched program is.
    pub fn has_hindered(&self) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.has_hindered())
    }

    /// What the programs have read, or `None` if none has started.
    pub fn reads(self) -> Option<Reads> {
        self.trace.map(|trace| sorting::reads(trace.finish()))
    }
}

/// Starts a program with `start`. It is watched if this thread is running a task.
pub fn spawn(mut command: Command, start: fn(&mut Command) -> io::Result<Child>) -> io::Result<Child> {
    let current = CURRENT.with_borrow_mut(|current| {
        current.as_mut().map(|observer| (observer.trace.get_or_insert_default().clone(), observer.is_enabled))
    });
    match current {
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        Some((trace, true)) => return supervisor::spawn(command, start, trace),
        Some((trace, _)) => trace.lose_sight(),
        None => {}
    }
    start(&mut command)
}
