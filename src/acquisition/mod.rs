//! Rules for choosing the next point to observe.
//!
//! ```
//! use calibo::{
//!     acquisition::{Acquisition, ExpectedImprovement, Outlook},
//!     numeric::{Points, Seed},
//!     problem::Observations,
//!     surrogate::{Gp, Surrogate, gp::{GpPosterior, Hyperparameters, Kernel}},
//! };
//! use ndarray::array;
//!
//! let data = Observations::new(array![[0.0], [2.0]], vec![1.0, -1.0])?;
//! let posterior = GpPosterior::new(Hyperparameters::new(Kernel::Rbf, vec![1.0]), &data)?;
//! let candidates = Points::new(array![[0.3], [2.3]]);
//! let outlook = Outlook::new(&posterior, Gp::default().conventions(), &candidates, -1.0);
//! let scores = ExpectedImprovement::default().scores(&outlook, &mut Seed::of([0]).rng())?;
//! assert!(scores[1] > scores[0]);
//! # Ok::<(), calibo::Error>(())
//! ```

mod ei;
pub mod planning;
mod random;
mod registry;
mod rule;
mod thompson;
mod ucb;

pub use ei::ExpectedImprovement;
pub use random::RandomSearch;
pub use registry::acquisitions;
pub use rule::{Acquisition, Outlook};
pub use thompson::Thompson;
pub use ucb::UpperConfidenceBound;
