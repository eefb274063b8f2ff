//! Formulas, least squares, correlation and the bootstrap.
//!
//! ```
//! use calibo::{stats::Regression, table::{Table, Values}};
//!
//! let table = Table::new([
//!     ("dose", Values::Numbers(vec![1.0, 2.0, 3.0, 4.0])),
//!     ("effect", Values::Numbers(vec![2.0, 5.0, 5.0, 8.0])),
//! ])?;
//! let fit = Regression::fit(&table, &"effect ~ dose".parse()?, &Default::default())?;
//! assert!((fit.terms[1].coef - 1.8).abs() < 1e-12);
//! # Ok::<(), calibo::Error>(())
//! ```

pub use calibo_core::stats::{Correlation, Errors, Formula, Regression, Term};
