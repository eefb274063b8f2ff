//! Tiny ReLU networks in single precision, shared by the ensemble and the Bayesian networks.
//!
//! In the forward pass, a vector holds one unit's value at 16 points. In the backward pass, it holds 15 units' values
//! at one point. So no sum ever crosses the lanes of a vector, and the results don't depend on its width.

pub(super) mod committee;
mod forward;
pub(super) mod gradient;
pub(super) mod shape;
mod transpose;
