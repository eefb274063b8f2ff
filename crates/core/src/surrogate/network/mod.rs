//! Tiny ReLU networks in single precision, shared by the ensemble and the Bayesian networks.
//!
//! A vector holds one unit's value at 16 points, and a tile computes five units at once.

pub(super) mod committee;
mod forward;
pub(super) mod gradient;
pub(super) mod shape;
