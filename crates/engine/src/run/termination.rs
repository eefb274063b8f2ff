//! Keeps out of the cache what a program leaves when a scheduler ends its job.
//!
//! Slurm sends SIGTERM to a job's processes one after another. A shell whose child was hit first can go on to its next
//! command and exit with 0, over half an output. So a result counts only once calibo has lived on after it.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use calibo_base::{Error, Result};

/// The command line sets it on SIGTERM. A Slurm worker has no handler, and just dies.
pub static IS_SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// How long a worker must outlive a task. It goes on with the next task in the meantime.
pub const WORKER_GRACE: Duration = Duration::from_secs(1);
/// The same for a run inside an allocation, which waits this long after each program.
const LOCAL_GRACE: Duration = Duration::from_millis(200);

/// Fails if this process is being ended, so that the program that has just finished may have been cut short.
pub fn outlive_program() -> Result<()> {
    if std::env::var_os("SLURM_JOB_ID").is_some() {
        thread::sleep(LOCAL_GRACE);
    }
    match IS_SIGNALLED.load(Ordering::Relaxed) {
        true => Err(Error::failure("calibo was told to end while its program ran, so the output may be cut short")),
        false => Ok(()),
    }
}
