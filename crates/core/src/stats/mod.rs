//! Formulas, least squares, correlation and the bootstrap.

pub mod bootstrap;
mod correlation;
mod design;
mod errors;
pub mod fitted;
mod formula;
mod ols;
pub mod paired;
pub mod rank_tests;
pub mod resample;
pub mod statistic;

pub use correlation::Correlation;
pub use design::levels;
pub use errors::Errors;
pub use formula::Formula;
pub use ols::{Regression, Term};
