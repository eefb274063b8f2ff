//! The tuning problems: data sets, and the grids of classifiers that are trained on them.

pub(crate) mod authors_grid;
pub(crate) mod download;
pub(crate) mod examples;
pub(crate) mod grid_design;
pub(crate) mod grid_statistics;
pub(crate) mod image_examples;
pub(crate) mod image_grid;
pub(crate) mod news_articles;
pub(crate) mod news_examples;
pub(crate) mod news_grid;
pub(crate) mod svm_grid;
pub(crate) mod tree_grid;
