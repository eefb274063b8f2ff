//! Writing a run's results to `results/` and `reports/`, with their manifest.

mod files;
mod leftovers;
mod run;
mod tasks;

pub use files::{Occupant, occupant};
pub use run::{Publication, publish};
pub(super) use tasks::entry;
