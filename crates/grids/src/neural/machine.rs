//! Runs a kernel with the best instructions that the processor has, if this crate was optimised.

use calibo_base::{Error, Result};

/// The default build leaves this crate unoptimised, since only a repin trains.
pub const IS_OPTIMISED: bool = cfg!(optimised);

/// Refuses a training that would take hundreds of times as long as it should.
pub fn require_optimised() -> Result<()> {
    if IS_OPTIMISED {
        return Ok(());
    }
    Err(Error::input("this calibo was built without optimising its neural trainers, which would take far too long")
        .hint("in calibo's source, run the same command as `cargo run --profile training -- …`"))
}

/// Compiles `$kernel` for each `Machine`, and runs the best. Whatever it calls in a hot loop must be `#[inline(always)]`.
/// An unoptimised build has only the portable machine: the others would be slow to compile, and no faster.
macro_rules! on_best_machine {
    ($machine:ident => $kernel:expr) => {
        match calibo_core::numeric::simd::level() {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($machine) if $crate::neural::machine::IS_OPTIMISED => {
                fearless_simd::Simd::vectorize(
                    $machine,
                    #[inline(always)]
                    || $kernel,
                )
            }
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($machine) if $crate::neural::machine::IS_OPTIMISED => {
                fearless_simd::Simd::vectorize(
                    $machine,
                    #[inline(always)]
                    || $kernel,
                )
            }
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon($machine) if $crate::neural::machine::IS_OPTIMISED => {
                fearless_simd::Simd::vectorize(
                    $machine,
                    #[inline(always)]
                    || $kernel,
                )
            }
            _ => {
                let $machine = $crate::neural::portable::Portable;
                $kernel
            }
        }
    };
}
pub(super) use on_best_machine;
