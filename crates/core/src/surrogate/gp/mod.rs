//! The Gaussian process (Rasmussen and Williams 2006).

pub(crate) mod adaptive;
mod belief;
mod fit;
mod kernel;
pub(crate) mod leave_one_out;
mod likelihood;
mod path;
mod posterior;
mod prior;
pub(super) mod shared_kernel;

pub use belief::Belief;
pub use fit::{Gp, Lengthscales};
pub use kernel::{Hyperparameters, Kernel};
pub use posterior::GpPosterior;
pub use prior::Prior;
