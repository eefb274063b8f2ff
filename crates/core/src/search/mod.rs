//! The loops of optimisation and of level-set estimation, and their metrics.

mod ascent;
mod choice;
mod design;
mod fit;
mod fitted_model;
mod history;
mod hypervolume;
mod methods;
mod metrics;
mod optimizer;
mod outcome;
mod planner;
mod pool;
mod proposal;
mod scoring;
mod simulation;
pub mod theory;
mod trace;
mod validation;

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
