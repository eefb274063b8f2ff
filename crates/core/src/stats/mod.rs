//! Formulas, least squares, correlation and the bootstrap.

#[doc(hidden)]
pub mod bootstrap;
mod correlation;
mod design;
mod errors;
#[doc(hidden)]
pub mod fitted;
mod formula;
mod ols;
#[doc(hidden)]
pub mod paired;
#[doc(hidden)]
pub mod resample;
#[doc(hidden)]
pub mod statistic;

pub use correlation::Correlation;
pub use errors::Errors;
pub use formula::Formula;
pub use ols::{Regression, Term};
