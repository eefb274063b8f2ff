//! Rules for choosing the next point to observe.

mod ei;
mod ei_without_logs;
pub mod planning;
mod random;
mod registry;
mod rule;
mod thompson;
mod thompson_cholesky;
mod ucb;

pub use ei::ExpectedImprovement;
pub use random::RandomSearch;
pub use registry::acquisitions;
pub use rule::{Acquisition, AcquisitionContext};
pub use thompson::Thompson;
pub use ucb::UpperConfidenceBound;
