//! Outputs committed under `data/`, each beside a record of what made it.

mod parts;
mod record;

pub use parts::{finished_tasks, fits_the_files, part_keys, parts_folder, read_parts};
pub use record::{FORMAT, Loaded, Pin, graph_digest, load, paths};
