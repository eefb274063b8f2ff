//! Tables in memory.

pub use calibo_base::table::{Table, Values};
