//! Vector kernels, linear algebra and seeds.

pub use calibo_core::numeric::{Points, Rng, Seed, with_portable_kernels};
