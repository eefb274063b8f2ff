//! Tables in memory.

pub mod column_type;
mod columns;
pub mod filter;

pub use columns::{ROW_NAMES, Table, Values, is_missing};
