//! Tables in memory.

pub mod column_type;
mod columns;
pub mod filter;

pub use columns::{Table, Values, is_missing};
