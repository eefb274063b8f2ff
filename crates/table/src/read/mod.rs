//! The one reader of people's files: CSV, TSV, xlsx, Parquet and `.npy`.
//!
//! Where two readings of a file would give different tables, it refuses, and names both and what settles the matter.

pub(crate) mod grid;
mod header;
pub(super) mod limits;
mod numbers;
mod options;
mod parquet;
mod rows;
pub(crate) mod source;
pub(crate) mod text;
pub(crate) mod xlsx;

pub use options::{Content, Decimal, Header, Options, Uses};
pub(super) use source::Outcome;
pub use source::{Sheet, file, load, sheet, table};
