//! The models that the tuning grids train.

pub(crate) mod examples;
pub(crate) mod neural;
pub(crate) mod svm;
pub(crate) mod tree;
