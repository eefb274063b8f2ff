//! Copying artifacts to `results/` and `reports/`, and bringing the manifest up to date.

mod files;
mod tasks;

pub use files::{Publication, publish};
