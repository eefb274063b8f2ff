//! The operations that stages name: typed parameters and inputs in, artifacts out.

mod bo;
mod concat;
mod correlate;
mod curve_figure;
mod curve_simulation;
mod download;
pub(crate) mod formats;
mod grid_design;
mod image_examples;
mod image_grid;
mod labels;
mod landscape_figure;
mod metrics;
mod news_examples;
mod news_grid;
mod ols;
mod page;
mod presentation;
mod registry;
mod row;
pub(crate) mod run_check;
mod scaling_figure;
mod scaling_simulation;
mod span;
mod summarise;
mod svm_grid;
mod synthetic_split;
mod table;
mod table_split;
mod tree_grid;

pub(crate) use registry::operations;
