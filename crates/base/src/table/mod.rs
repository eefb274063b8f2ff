//! Tables in memory.

#[doc(hidden)]
pub mod column_type;
mod columns;
#[doc(hidden)]
pub mod filter;

pub use columns::{Table, Values, is_missing};
