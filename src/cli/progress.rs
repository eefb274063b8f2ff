//! Progress on standard error: a bar on a terminal, and otherwise a line now and then.

use std::{
    cell::Cell,
    sync::{
        Arc, LazyLock, Once,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use calibo_engine::run::{control::Progress, termination};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

use super::output::{duration, note};

pub const INTERRUPTED_STATUS: u8 = 130;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The first Ctrl-C or SIGTERM sets the flag, and the second ends the process. A hang-up is left alone, for `nohup`.
pub fn watch_for_interrupt() -> &'static AtomicBool {
    // Without a handler the signal just ends the process, which loses only the running tasks.
    drop(flag::register(SIGTERM, termination::IS_SIGNALLED.clone()));
    for signal in [SIGINT, SIGTERM] {
        drop(flag::register_conditional_shutdown(signal, INTERRUPTED_STATUS.into(), INTERRUPTED.clone()));
        drop(flag::register(signal, INTERRUPTED.clone()));
    }
    &INTERRUPTED
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub fn display() -> impl Fn(Progress) {
    let style = ProgressStyle::with_template("{bar:30} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let next_line = Cell::new(None);
    let stopping = Once::new();
    move |Progress { done, total, seconds_left, activities }| {
        if is_interrupted() {
            stopping
                .call_once(|| note("Stopping; finished tasks are kept. Press Ctrl-C again to stop without waiting."));
        }
        let left = seconds_left.map_or(String::new(), |seconds| format!(", about {} left", duration(seconds)));
        let message = [vec![format!("{done} of {total} tasks{left}")], activities].concat().join("; ");
        if !bar.is_hidden() {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(message);
        } else if next_line.get().is_none() {
            next_line.set(Some(Instant::now() + Duration::from_secs(2)));
        } else if Some(Instant::now()) >= next_line.get() {
            next_line.set(Some(Instant::now() + Duration::from_secs(15)));
            note(&message);
        }
    }
}
