//! Runs a kernel with the best instructions that the processor has.

#[cfg(target_arch = "x86_64")]
use super::avx512::Avx512;
use super::portable::Portable;
#[cfg(target_arch = "x86_64")]
use crate::numeric::Vectors;
use crate::numeric::simd::level;

pub enum Choice {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Portable(Portable),
}

pub fn choose() -> Choice {
    #[cfg(target_arch = "x86_64")]
    if let Some(narrow) = level().as_avx2() {
        let wide = Avx512::detect().filter(|_| Vectors::current() == Vectors::Widest);
        return wide.map_or(Choice::Avx2(narrow), Choice::Avx512);
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(neon) = level().as_neon() {
        return Choice::Neon(neon);
    }
    Choice::Portable(Portable)
}

/// Compiles `$kernel` for each `Machine`, and runs the best. Whatever it calls in a hot loop must be `#[inline(always)]`.
macro_rules! on_best_machine {
    ($machine:ident => $kernel:expr) => {
        match $crate::training::neural::machine::choose() {
            #[cfg(target_arch = "x86_64")]
            $crate::training::neural::machine::Choice::Avx512($machine) => $machine.run(
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::training::neural::machine::Choice::Avx2($machine) => fearless_simd::Simd::vectorize(
                $machine,
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::training::neural::machine::Choice::Neon($machine) => fearless_simd::Simd::vectorize(
                $machine,
                #[inline(always)]
                || $kernel,
            ),
            $crate::training::neural::machine::Choice::Portable($machine) => $kernel,
        }
    };
}
pub(super) use on_best_machine;
