//! The checks behind `calibo audit`. None of them changes the project.

mod derive;
mod digests;
mod findings;
mod recompute;
mod result_set;
mod stale;

pub use digests::{check_files, check_pins, check_store};
pub use findings::Findings;
pub use recompute::Sampling;
pub use result_set::check_tasks;
