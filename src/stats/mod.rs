//! Formulas, least squares and correlation.

mod correlation;
mod design;
mod formula;
mod ols;

pub use correlation::Correlation;
pub use formula::Formula;
pub use ols::{Regression, Term};
