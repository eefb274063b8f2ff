//! The project's files that tasks read.

pub mod data;
pub mod snapshot;
