//! Progress on standard error: a bar on a terminal, and otherwise a line now and then.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use calibo_engine::scheduler::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::{duration, note};

pub const INTERRUPTED_STATUS: u8 = 130;

/// The first Ctrl-C sets the flag, and the second ends the process.
pub fn watch_for_interrupt() -> &'static AtomicBool {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    // Without a handler Ctrl-C just ends the process, which loses only the running tasks.
    drop(ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED_STATUS.into());
        }
        note("Stopping; finished tasks are kept. Press Ctrl-C again to stop without waiting.");
    }));
    &INTERRUPTED
}

pub fn display() -> impl Fn(Progress) {
    let style = ProgressStyle::with_template("{bar:30} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let next_line = Cell::new(Instant::now() + Duration::from_secs(2));
    move |Progress { done, total, seconds_left, activities }| {
        let left = seconds_left.map_or(String::new(), |seconds| format!(", about {} left", duration(seconds)));
        let message = [vec![format!("{done} of {total} tasks{left}")], activities].concat().join("; ");
        if !bar.is_hidden() {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(message);
        } else if Instant::now() >= next_line.get() {
            next_line.set(Instant::now() + Duration::from_secs(15));
            note(&message);
        }
    }
}
