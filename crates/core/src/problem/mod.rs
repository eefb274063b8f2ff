//! What is optimised: test functions and tables, split into a pool and a test set.

mod actions;
mod condition;
mod dimension;
pub mod encoding;
mod feature;
mod functions;
mod mccourt;
mod observations;
mod point;
mod region;
pub(crate) mod requirement;
mod space;
mod split;
mod sums;
mod synthetic;
mod textbook;

pub use actions::{Action, Domain, Goal};
pub use dimension::Dimension;
pub use feature::ProblemFeature;
pub use observations::Observations;
pub use observations::logged_matrix;
pub use point::Point;
pub use region::{Region, Setting};
pub use requirement::Requirement;
pub use space::Space;
pub use split::Scale;
pub use split::Split;
pub use synthetic::SyntheticProblem;
