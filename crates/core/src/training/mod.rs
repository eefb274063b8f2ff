//! The models that the tuning grids train.

pub mod examples;
pub mod neural;
pub mod svm;
pub mod tree;
