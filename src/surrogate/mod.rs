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

mod bnn;
mod ensemble;
mod forest;
pub mod gp;
mod model;
mod network;
mod recalibrated;
mod registry;
mod scaled;
mod sound;
mod wrapper;

pub use bnn::{BayesianNetwork, Bnn, BnnSmall};
pub use ensemble::DeepEnsemble;
pub use forest::{Features, RandomForest};
pub use gp::Gp;
pub use model::{Conventions, Draw, FitSeeds, Posterior, Prediction, Spread, Surrogate};
pub use registry::surrogates;
pub(crate) use sound::sound_settings;
