//! Vector instructions chosen at run time, and the tile that every matrix product is made of.
//!
//! Kernels give the same bits at every vector width: their logical lanes are fixed, sums run in a
//! fixed order, and every multiply-add is fused.

use std::cell::Cell;

use fearless_simd::{Level, Simd, SimdFloat};

thread_local! {
    static PORTABLE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on this thread with the portable version of every kernel. It is slower, but gives the same results.
pub fn with_portable_kernels<T>(work: impl FnOnce() -> T) -> T {
    let before = PORTABLE.replace(true);
    let result = work();
    PORTABLE.set(before);
    result
}

pub(crate) fn level() -> Level {
    if PORTABLE.get() { Level::fallback() } else { Level::new() }
}

/// Compiles `$kernel` for AVX-512, AVX2 with FMA, NEON and plain code, and runs the best that the
/// processor has. Whatever it calls in a hot loop must be `#[inline(always)]`. The SSE levels are
/// left out: without FMA they are no faster than plain code.
macro_rules! vectorized {
    ($simd:ident => $kernel:expr) => {
        match $crate::numeric::simd::level() {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            _ => {
                let $simd = fearless_simd::Fallback::new();
                $kernel
            }
        }
    };
}
pub(crate) use vectorized;

/// Outputs per tile. Five 512-bit sums fill ten AVX2 registers, enough to hide the latency of FMA.
pub(crate) const PANEL: usize = 5;

/// Adds `Σₖ weights[k][j] · inputs[k]` to `sums[j]`, in order of `k`.
#[inline(always)]
pub(crate) fn accumulate<S: Simd, V: SimdFloat<S>>(
    simd: S,
    mut sums: [V; PANEL],
    weights: &[[V::Element; PANEL]],
    inputs: &[V],
) -> [V; PANEL] {
    let inputs = &inputs[..weights.len()];
    let (weight_fives, other_weights) = weights.as_chunks::<5>();
    let (input_fives, other_inputs) = inputs.as_chunks::<5>();
    for (weights, inputs) in weight_fives.iter().zip(input_fives) {
        for k in 0..5 {
            add_row(simd, &mut sums, &weights[k], inputs[k]);
        }
    }
    for (row, &input) in other_weights.iter().zip(other_inputs) {
        add_row(simd, &mut sums, row, input);
    }
    sums
}

#[inline(always)]
fn add_row<S: Simd, V: SimdFloat<S>>(simd: S, sums: &mut [V; PANEL], row: &[V::Element; PANEL], input: V) {
    for j in 0..PANEL {
        sums[j] = input.mul_add_precise(V::splat(simd, row[j]), sums[j]);
    }
}

/// A dot product over 16 interleaved partial sums.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<16>(), b[..a.len()].as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..16 {
            sums[lane] = a[lane].mul_add(b[lane], sums[lane]);
        }
    }
    let mut total = 0.0;
    for lane in 0..4 {
        total += (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12]);
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        total = a.mul_add(*b, total);
    }
    total
}
