//! Which code each module depends on, worked out from the source without compiling it.

mod crates;
mod graph;
mod module;

pub use graph::{Graph, Unit};
