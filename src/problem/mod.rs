//! What is optimised: test functions and tables, split into a pool and a test set.

mod actions;
pub(crate) mod encoding;
mod functions;
mod mccourt;
mod observations;
mod split;
mod synthetic;

pub use actions::{Action, Domain, Goal, Twist};
pub use observations::Observations;
pub(crate) use observations::logged_matrix;
pub(crate) use split::Scale;
pub use split::Split;
pub use synthetic::SyntheticProblem;
