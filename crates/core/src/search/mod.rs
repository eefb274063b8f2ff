//! The loops of optimisation and of level-set estimation, and their metrics.

mod ascent;
mod chance;
mod choice;
mod design;
mod fit;
mod fitted_model;
mod history;
mod hypervolume;
mod methods;
mod metrics;
mod modelling;
mod optimizer;
mod outcome;
mod outliers;
mod planner;
mod pool;
mod progress;
mod proposal;
mod scoring;
mod simulation;
pub mod theory;
mod trace;
mod tuning;
mod validation;
mod warp;
mod zoom;

pub use fit::fitted_prior;
pub use fitted_model::FittedModel;
pub use methods::{Method, Methods};
pub use metrics::Metrics;
pub use optimizer::Optimizer;
pub use outcome::Objective;
pub use pool::{PoolOptimiser, PoolSearch, Start};
pub use simulation::{Simulation, Step};
pub use trace::{Record, Trace};
pub use validation::Validation;
