//! Tables in memory, and the files that they come from and go to.

mod columns;
pub(crate) mod compare;
pub(crate) mod csv;
pub(crate) mod frame;
pub(crate) mod npy;

pub use columns::{Table, Values};
