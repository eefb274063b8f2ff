//! What is optimised: test functions and tables, split into a pool and a test set.

mod actions;
mod dimension;
#[doc(hidden)]
pub mod encoding;
mod functions;
mod mccourt;
mod observations;
mod region;
pub(crate) mod requirement;
mod space;
mod split;
mod synthetic;
mod textbook;

pub use actions::{Action, Domain, Goal, ProblemFeature};
pub use dimension::Dimension;
pub use observations::Observations;
#[doc(hidden)]
pub use observations::logged_matrix;
#[doc(hidden)]
pub use region::{Region, Setting};
pub use requirement::Requirement;
pub use space::{Point, Space};
#[doc(hidden)]
pub use split::Scale;
pub use split::Split;
pub use synthetic::SyntheticProblem;
