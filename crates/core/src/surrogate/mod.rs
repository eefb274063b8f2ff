//! Probabilistic models of an objective, behind one small trait.

mod bnn;
mod ensemble;
mod extra_trees;
mod forest;
pub mod gp;
mod model;
mod network;
mod predictive;
mod recalibration;
mod registry;
mod scaled;
mod sound;
mod wrapper;

pub use bnn::{BayesianNetwork, Bnn, BnnSmall};
pub use ensemble::DeepEnsemble;
pub use extra_trees::ExtraTrees;
pub use forest::{Features, RandomForest};
pub use gp::Gp;
pub use model::{Conventions, Draw, FitSeeds, Posterior, Prediction, Spread, Surrogate};
pub use predictive::Predictive;
pub(crate) use predictive::check_quantiles;
pub use recalibration::online::{Online, Recalibrator};
pub use registry::surrogates;
