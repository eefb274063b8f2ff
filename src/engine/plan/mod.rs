//! The stages, expanded to a graph of tasks.

mod expand;
mod graph;
mod wiring;

pub use graph::Wire;
pub use graph::{Plan, Source, Task, TaskId};
