//! Outputs committed under `data/`, each beside a record of what made it.

mod parts;
mod record;
mod software;

pub use parts::{finished_tasks, read_parts, save_parts};
pub use record::{Pinned, load, save};
