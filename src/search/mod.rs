//! The optimisation loop, and what is measured of it.

mod metrics;
mod pool;
mod trace;

pub use metrics::Metrics;
pub use pool::{PoolSearch, Start};
pub use trace::{Record, Trace};
