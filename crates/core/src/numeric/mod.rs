//! Vector kernels, linear algebra and seeds.

pub(crate) mod adam;
pub(crate) mod cholesky;
pub(crate) mod elementary;
pub(crate) mod lbfgsb;
pub(crate) mod linalg;
#[doc(hidden)]
pub mod normal;
mod points;
mod seed;
pub(crate) mod simd;
#[doc(hidden)]
pub mod summary;

pub use points::Points;
pub use seed::{Rng, Seed};
pub use simd::with_portable_kernels;
