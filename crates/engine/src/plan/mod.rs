//! The stages, expanded to a graph of tasks.

mod expand;
mod graph;
pub(crate) mod paths;
mod wiring;

pub use graph::{Connection, Plan, PlannedStage, Source, Task, TaskId};
