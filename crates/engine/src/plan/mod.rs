//! The stages, expanded to a graph of tasks.

mod expand;
mod graph;
pub mod outline;
mod params;
pub(crate) mod paths;
mod selecting;
mod wiring;

pub use expand::expand;
pub use graph::{Connection, Plan, PlannedStage, Source, Task, TaskId};
pub use selecting::matching;
