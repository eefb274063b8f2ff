//! Bayesian optimisation, with the calibration of its models measured, and the pipeline that rebuilds the study of
//! Foldager et al. (2023) from it.
//!
//! ```
//! use calibo::{numeric::Seed, problem::{Dimension, Goal, Point, Space}, search::Optimizer};
//!
//! let space = Space::new([("heat", Dimension::range(40.0, 120.0)), ("solvent", Dimension::levels(["water", "THF"]))])?;
//! let mut optimizer = Optimizer::new(space, Goal::Maximize, Seed::of([0]))?;
//! for _ in 0..4 {
//!     for point in optimizer.ask(3)? {
//!         let bonus = if point.text("solvent")? == "THF" { 5.0 } else { 0.0 };
//!         optimizer.tell(&point, 90.0 - (point.number("heat")? - 80.0).powi(2) / 50.0 + bonus)?;
//!     }
//! }
//! let prediction = optimizer.predict(&[Point::default().with("heat", 80).with("solvent", "THF")])?;
//! assert!((prediction.mean[0] - 95.0).abs() < 2.0);
//! # Ok::<(), calibo::Error>(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | Choose the next experiments | [`search::Optimizer`], over a [`problem::Space`] |
//! | Fit a model, or write your own | [`surrogate`] |
//! | Change how points are chosen | [`acquisition`], and [`acquisition::planning`] for costs, noise and level sets |
//! | Measure a model's calibration | [`calibration`] |
//! | Run the paper's Algorithm 1 | [`search::PoolSearch`], on a [`problem::SyntheticProblem`] |
//! | Fit a regression to a [`table::Table`] | [`stats`] |
//! | Add your own components to the `calibo` command | [`pipeline`] |

#![warn(missing_docs)]

pub mod acquisition;
pub mod calibration;
pub mod cli;
mod fingerprints;
pub mod numeric;
pub mod pipeline;
pub mod problem;
pub mod search;
pub mod stats;
pub mod surrogate;
pub mod table;

pub use calibo_base::{
    Error, ErrorKind, Result,
    component::{Component, Registry, Selected},
};
