//! Probabilistic models of an objective, behind one small trait.
//!
//! ```
//! use calibo::{numeric::{Points, Seed}, problem::Observations, surrogate::{FitSeeds, surrogates}};
//! use ndarray::array;
//!
//! let data = Observations::new(array![[-1.0], [0.0], [1.0]], vec![1.0, 2.0, 4.0])?;
//! let model = surrogates().select(&serde_json::json!({ "name": "sound", "surrogate": "gp" }))?.component;
//! let prediction = model.fit(&data, FitSeeds::new(Seed::of([0]), 0))?.predict(&Points::new(array![[0.5], [9.0]]))?;
//! assert!((2.0..4.0).contains(&prediction.mean[0]) && prediction.sd[0] < prediction.sd[1]);
//! # Ok::<(), calibo::Error>(())
//! ```

pub use calibo_core::surrogate::{
    BayesianNetwork, Bnn, BnnSmall, Conventions, DeepEnsemble, Draw, ExtraTrees, Features, FitSeeds, Gp, Posterior,
    Prediction, Predictive, RandomForest, Spread, Surrogate, surrogates,
};

/// The Gaussian process (Rasmussen and Williams 2006).
pub mod gp {
    pub use calibo_core::surrogate::gp::{Belief, Gp, GpPosterior, Hyperparameters, Kernel, Lengthscales, Prior};
}
