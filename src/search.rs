//! The loops of optimisation and of level-set estimation, and their metrics.
//!
//! [`Optimizer`] chooses real experiments; the crate's front page has an example. [`PoolSearch`] is Algorithm 1 of the
//! paper, which also scores the surrogate at every step. [`Simulation`] tries a method on a known function:
//!
//! ```
//! use calibo::{
//!     acquisition::planning::TruVar,
//!     numeric::Seed,
//!     problem::{Domain, Goal},
//!     search::{Method, Simulation},
//!     surrogate::gp::{Hyperparameters, Kernel},
//! };
//! use ndarray::Array2;
//!
//! // Each point can be measured roughly for 1, or precisely for 5.
//! let x = Array2::from_shape_fn((50, 1), |(point, _)| point as f64 / 10.0);
//! let truth = Vec::from_iter(x.iter().map(|x| x.cos()));
//! let domain = Domain::with_levels(x, &[(0.01, 1.0), (1e-6, 5.0)])?;
//! let simulation = Simulation::new(Goal::Threshold(0.0), Hyperparameters::new(Kernel::Rbf, vec![1.0]), 40);
//! let method = Method::Rule(std::sync::Arc::new(TruVar::default()));
//! let steps = simulation.run_with(&domain, &truth, |optimizer| optimizer.with_method(method), Seed::of([0]))?;
//! assert_eq!(steps.last().and_then(|step| step.f1), Some(1.0));
//! # Ok::<(), calibo::Error>(())
//! ```

pub use calibo_core::search::{
    FittedModel, Method, Metrics, Objective, Optimizer, PoolSearch, Record, Simulation, Start, Step, Trace, Validation,
};

/// Calculators for TruVaR's guarantees (Bogunovic et al. 2016, as Scarlett's lecture states them).
///
/// γ_T and C* are optima over sets of measurements. Both are estimated greedily here.
///
/// ```
/// use calibo::{numeric::Points, search::theory, surrogate::gp::{Hyperparameters, Kernel}};
///
/// // One measurement whose noise has the prior's variance tells ½·ln 2.
/// let prior = Hyperparameters::new(Kernel::Rbf, vec![1.0]);
/// let gain = theory::information_gain(&Points::new(ndarray::array![[0.0], [1.0]]), &prior, 1.0, 1)?;
/// assert!((gain.greedy - 0.5 * 2f64.ln()).abs() < 1e-12);
/// # Ok::<(), calibo::Error>(())
/// ```
pub mod theory {
    pub use calibo_core::search::theory::{
        InformationGain, MeasurementCost, best_level, information_gain, shrinking_cost, sufficient_cost, truvar_steps,
        ucb_steps,
    };
}
