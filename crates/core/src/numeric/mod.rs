//! Vector kernels, linear algebra and seeds.

pub(crate) mod adam;
pub(crate) mod cholesky;
pub(crate) mod elementary;
pub(crate) mod improvement;
pub(crate) mod lbfgsb;
pub(crate) mod linalg;
#[doc(hidden)]
pub mod normal;
mod points;
pub(crate) mod ranks;
mod seed;
pub(crate) mod simd;
#[doc(hidden)]
pub mod summary;

pub use points::Points;
pub use seed::{Rng, Seed};
#[doc(hidden)]
pub use simd::Vectors;
pub use simd::with_portable_kernels;
