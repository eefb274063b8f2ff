//! Vector kernels, linear algebra and seeds.

pub mod adam;
pub(crate) mod cholesky;
pub mod elementary;
pub(crate) mod improvement;
pub(crate) mod lbfgsb;
pub(crate) mod linalg;
pub mod normal;
pub(crate) mod numpy_stream;
mod points;
pub(crate) mod ranks;
mod seed;
pub mod simd;
pub mod summary;
pub(crate) mod torch_stream;

pub use points::Points;
pub use seed::{Rng, Seed};
#[doc(hidden)]
pub use simd::Vectors;
pub use simd::with_portable_kernels;
