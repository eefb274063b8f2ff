//! The one reader of people's files: CSV, TSV, xlsx, Parquet and `.npy`.

mod footer;
mod grid;
mod header;
pub(super) mod limits;
mod numbers;
mod options;
mod parquet;
mod source;
mod text;
mod xlsx;

pub use options::{Content, Decimal, Header, Options, Uses};
pub(super) use source::Outcome;
pub use source::{file, missing, table};
