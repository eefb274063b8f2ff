//! What is optimised: test functions and tables, split into a pool and a test set.

mod actions;
#[doc(hidden)]
pub mod dimension;
#[doc(hidden)]
pub mod encoding;
mod functions;
mod mccourt;
mod observations;
mod space;
mod split;
mod synthetic;

pub use actions::{Action, Domain, Goal, ProblemFeature};
pub use dimension::Dimension;
pub use observations::Observations;
#[doc(hidden)]
pub use observations::logged_matrix;
pub use space::{Point, Space};
#[doc(hidden)]
pub use split::Scale;
pub use split::Split;
pub use synthetic::SyntheticProblem;
