//! The project's files that tasks read.

pub mod data;
pub mod declared;
pub mod found;
pub mod snapshot;
