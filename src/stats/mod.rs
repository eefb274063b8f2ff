//! Formulas, least squares, correlation and the bootstrap.

pub(crate) mod bootstrap;
mod correlation;
mod design;
mod errors;
mod formula;
mod ols;
pub(crate) mod paired;
pub(crate) mod resample;
pub(crate) mod statistic;

pub use correlation::Correlation;
pub use errors::Errors;
pub use formula::Formula;
pub use ols::{Regression, Term};
