//! The loops of optimisation and of level-set estimation, and their metrics.

mod campaign;
mod choice;
mod design;
mod fit;
mod metrics;
mod optimizer;
mod pool;
mod rule_search;
mod simulation;
pub mod theory;
mod trace;

pub use campaign::Campaign;
pub use metrics::Metrics;
pub use optimizer::{Method, Optimizer};
pub use pool::{PoolSearch, Start};
#[doc(hidden)]
pub use rule_search::fitted_prior;
pub use simulation::{Simulation, Step};
pub use trace::{Record, Trace};
