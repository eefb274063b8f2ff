//! Rules for choosing the next point to observe.
//!
//! ```
//! use calibo::{
//!     acquisition::{Acquisition, ExpectedImprovement, AcquisitionContext},
//!     numeric::{Points, Seed},
//!     problem::Observations,
//!     surrogate::{Gp, Surrogate, gp::{GpPosterior, Hyperparameters, Kernel}},
//! };
//! use ndarray::array;
//!
//! let data = Observations::new(array![[0.0], [2.0]], vec![1.0, -1.0])?;
//! let posterior = GpPosterior::new(Hyperparameters::new(Kernel::Rbf, vec![1.0]), &data)?;
//! let candidates = Points::new(array![[0.3], [2.3]]);
//! let context = AcquisitionContext::new(&posterior, Gp::default().conventions(), &candidates, -1.0);
//! let scores = ExpectedImprovement::default().scores(&context, &mut Seed::of([0]).rng())?;
//! assert!(scores[1] > scores[0]);
//! # Ok::<(), calibo::Error>(())
//! ```

pub use calibo_core::acquisition::{
    Acquisition, AcquisitionContext, ExpectedImprovement, RandomSearch, Thompson, UpperConfidenceBound, acquisitions,
};

/// Rules that choose among actions with a GP: the methods of Scarlett's lecture, *Advanced Bayesian
/// Optimization Methods* (2021). They maximise.
pub mod planning {
    pub use calibo_core::acquisition::planning::{
        Capabilities, EntropySearch, Glasses, GpUcb, Improvement, LargestVariance, Lse, MaxValueEntropy, MinimumRegret,
        RandomAction, Rule, RuleContext, RuleState, Straddle, TruVar, TwoStep, rules,
    };
}
