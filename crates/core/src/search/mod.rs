//! The loops of optimisation and of level-set estimation, and their metrics.

mod ascent;
mod choice;
mod design;
mod fit;
mod fitted_model;
mod hypervolume;
mod metrics;
mod optimizer;
mod outcome;
mod pool;
mod proposal;
mod rule_search;
mod scoring;
mod simulation;
pub mod theory;
mod trace;
mod validation;

pub use fitted_model::FittedModel;
pub use metrics::Metrics;
pub use optimizer::{Method, Optimizer};
pub use outcome::Objective;
pub use pool::{PoolSearch, Start};
pub use rule_search::{RuleSearch, fitted_prior};
pub use simulation::{Simulation, Step};
pub use trace::{Record, Trace};
pub use validation::Validation;
