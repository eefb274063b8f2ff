//! The one walk over the tasks, which gives each a state, and the causes of those states.

mod cause;
mod explain;
#[cfg(test)]
mod tests;
mod walk;

pub use cause::Cause;
pub use explain::Explainer;
pub use walk::{State, Survey};
