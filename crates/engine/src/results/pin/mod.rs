//! Outputs committed under `data/`, each beside a record of what made it.

mod parts;
mod record;
mod software;

pub use parts::{finished_tasks, part_keys, parts_folder, read_parts};
pub use record::{FORMAT, Loaded, Pin, graph_digest, load, paths};
