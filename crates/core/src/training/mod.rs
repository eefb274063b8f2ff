//! The classifiers that the tuning grids train on a table. `linfa` is generic, so it is only as optimised as its caller.

pub mod examples;
pub mod svm;
pub mod tree;
