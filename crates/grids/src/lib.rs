//! The operations that fetch the data sets and train the tuning grids, with the neural trainers.
//!
//! The default build does not optimise this crate. The SVM trains in every `repro all`, so it lies in `calibo-core`,
//! with the decision tree.

mod download;
mod examples;
mod grid_design;
mod image_examples;
mod image_grid;
mod neural;
mod news_articles;
mod news_examples;
mod news_grid;
mod registry;
mod svm_grid;
mod tree_grid;

pub use registry::operations;
