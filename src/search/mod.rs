//! The loops of optimisation and of level-set estimation, and what is measured of them.

mod campaign;
mod metrics;
mod pick;
mod pool;
mod simulation;
pub mod theory;
mod trace;

pub use campaign::Campaign;
pub(crate) use campaign::fitted_prior;
pub use metrics::Metrics;
pub(crate) use pick::best_available;
pub use pool::{PoolSearch, Start};
pub use simulation::{Simulation, Step};
pub use trace::{Record, Trace};
