//! Tables in memory, and the files that they come from and go to.

mod columns;
pub(crate) mod compare;
pub(crate) mod csv;
pub(crate) mod filter;
pub(crate) mod frame;
pub(crate) mod nature;
pub(crate) mod npy;
pub(crate) mod read;

pub use columns::{Table, Values};
