//! Operations on any table, such as joining, grouping and least squares.

pub(crate) mod beside;
pub(crate) mod beside_fit;
pub(crate) mod compared;
pub(crate) mod concat;
mod contest;
pub(crate) mod correlate;
pub(crate) mod curves;
pub(crate) mod estimate;
pub(crate) mod labels;
pub(crate) mod ols;
pub(crate) mod pivot;
pub(crate) mod rank;
pub(crate) mod read_table;
pub(crate) mod refit;
pub(crate) mod row;
pub(crate) mod sampling;
pub(crate) mod summarise;
