//! Bayesian optimisation over a pool, with the calibration of its surrogates measured at every
//! step, and the pipeline that rebuilds the study of Foldager et al. (2023) from them. [`search::Campaign`] adds costs,
//! noise levels, fidelities, batches and level sets, and [`pipeline`] takes parts of your own.
//!
//! ```
//! use calibo::{
//!     acquisition::ExpectedImprovement,
//!     numeric::Seed,
//!     problem::SyntheticProblem,
//!     search::{Metrics, PoolSearch},
//!     surrogate::Gp,
//! };
//!
//! let seed = Seed::of(["example"]);
//! let split = SyntheticProblem::new("Sphere", 2)?.split(500, 500, 0.1, seed)?;
//! let mut search = PoolSearch::default();
//! search.steps = 20;
//! let trace = search.run(&split, &Gp::default(), &ExpectedImprovement::default(), seed)?;
//! assert!(Metrics::new(&trace, None).instant_regret < trace.records[0].regret);
//! # Ok::<(), calibo::Error>(())
//! ```

pub mod acquisition;
pub mod calibration;
pub mod cli;
mod component;
mod engine;
mod error;
pub mod numeric;
mod ops;
pub mod pipeline;
pub mod problem;
mod report;
mod scratch;
pub mod search;
mod settings;
pub mod stats;
pub mod surrogate;
pub mod table;
mod training;

pub use component::{Component, Registry, Selected};
pub use error::{Error, ErrorKind, Result};
