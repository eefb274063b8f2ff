//! The science of calibo: surrogates, acquisitions, the optimiser, calibration and statistics. It knows nothing of
//! files, the cache or TOML. Each module imports only from those that come before it in this order: `protocol`,
//! `numeric`, `stats`, `training`, `problem`, `calibration`, `surrogate`, `acquisition` and `search`.
//!
//! Programs use it through the crate `calibo`, which re-exports the part that is stable.

#![warn(missing_docs)]

pub mod acquisition;
pub mod calibration;
pub mod numeric;
pub mod problem;
pub mod protocol;
pub mod search;
pub mod stats;
pub mod surrogate;
#[doc(hidden)]
pub mod training;
