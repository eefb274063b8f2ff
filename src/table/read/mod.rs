//! The one reader of people's files: CSV, TSV, xlsx, Parquet and `.npy`.

mod grid;
mod numbers;
mod options;
mod source;
mod text;
mod xlsx;

pub(crate) use options::{Decimal, Header, Options};
pub(crate) use source::{Sheet, file, table};
