//! Probabilistic models of an objective, behind one small trait.

mod bnn;
mod ensemble;
mod forest;
pub mod gp;
mod model;
mod network;
mod recalibration;
mod registry;
mod scaled;
mod sound;
mod wrapper;

pub use bnn::{BayesianNetwork, Bnn, BnnSmall};
pub use ensemble::DeepEnsemble;
pub use forest::{Features, RandomForest};
pub use gp::Gp;
pub use model::{Conventions, Draw, FitSeeds, Posterior, Prediction, Spread, Surrogate};
pub use registry::surrogates;
