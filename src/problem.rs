//! What is optimised: test functions and tables, split into a pool and a test set.

pub use calibo_core::problem::{
    Action, Dimension, Domain, Goal, Observations, Point, ProblemFeature, Requirement, Space, Split, SyntheticProblem,
};
