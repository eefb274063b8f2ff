//! What is optimised: test functions and tables, split into a pool and a test set.

mod functions;
mod mccourt;
mod observations;
mod split;
mod synthetic;

pub use observations::Observations;
pub(crate) use split::Scale;
pub use split::Split;
pub use synthetic::SyntheticProblem;
