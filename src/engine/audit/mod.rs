//! Checks that change nothing.

mod derive;
mod digests;
mod findings;
mod recompute;

pub use derive::derive;
pub use digests::{check_files, check_pins, check_store};
pub use findings::Findings;
pub use recompute::{Recomputed, Sampling, recompute};
