//! exp, ln and cos without branches or tables, so that loops over them vectorise and give the same bits everywhere.
//!
//! The arithmetic on bits wraps, since the tests' overflow checks would be branches.

use std::{f32, f64};

use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdFloat, f32x16, f64x8, u64x8};

use super::simd::{each, fused, is_wide};

/// Horner's rule, highest power first.
macro_rules! polynomial {
    ($x:expr, $coefficients:expr) => {{
        let coefficients = $coefficients;
        let mut sum = coefficients[0];
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add($x, coefficient);
        }
        sum
    }};
}

/// The polynomial that matches 2ᶠ at the Chebyshev nodes of |f| ≤ ½, to 2·10⁻¹⁶. The highest power comes first.
const POWER_OF_TWO: [f64; 11] = [
    7.072585949269223e-9,
    1.0208690299958306e-7,
    1.321544258792169e-6,
    1.5252657260200837e-5,
    1.540353044173605e-4,
    1.3333558230164974e-3,
    9.618129107606888e-3,
    5.550410866444772e-2,
    0.24022650695910097,
    f64::consts::LN_2 + 4.7e-15,
    1.0,
];

/// Likewise for cos(2πf) in powers of f², to 10⁻⁸.
const COSINE: [f32; 7] = [6.527706, -25.966885, 60.16743, -85.45011, 64.93912, -19.739204, 1.0];

/// Adding one of these rounds to a whole number, and leaves that number in the low bits.
const ROUND_F64: f64 = 1.5 * (1u64 << 52) as f64;
const ROUND_F32: f32 = 1.5 * (1u32 << 23) as f32;

/// Replaces each x ≥ 0 by `scale`·exp(−`rate`·x). An exponent of −100 or less gives zero, which
/// keeps denormals out of later products.
#[inline(never)]
pub(crate) fn decay<S: Simd>(simd: S, scale: f64, rate: f64, values: &mut [f64]) {
    // Its unrolled loops are slow to compile, so all callers share one copy for each set of instructions.
    simd.vectorize(
        #[inline(always)]
        || decay_all(simd, scale, rate, values),
    );
}

#[inline(always)]
fn decay_all<S: Simd>(simd: S, scale: f64, rate: f64, values: &mut [f64]) {
    let (vectors, rest) = values.as_chunks_mut();
    let singles = if const { is_wide::<S>() } {
        decay_together::<S, 8>(simd, scale, rate, vectors)
    } else {
        decay_together::<S, 2>(simd, scale, rate, vectors)
    };
    decay_together::<S, 1>(simd, scale, rate, singles);
    if !rest.is_empty() {
        let mut last = [[0.0; 8]];
        last[0][..rest.len()].copy_from_slice(rest);
        decay_together::<S, 1>(simd, scale, rate, &mut last);
        rest.copy_from_slice(&last[0][..rest.len()]);
    }
}

/// Takes `N` vectors through the long chain of multiplications side by side, which hides its latency. Returns the
/// vectors that are left over.
#[inline(always)]
fn decay_together<S: Simd, const N: usize>(
    simd: S,
    scale: f64,
    rate: f64,
    vectors: &mut [[f64; 8]],
) -> &mut [[f64; 8]] {
    // With the exponent's bias in it, the rounded number becomes 2ᵏ by a shift.
    const ROUND: f64 = ROUND_F64 + 1023.0;
    let halvings = -rate * f64::consts::LOG2_E;
    let terms = each!(power in 11 => scale * POWER_OF_TWO[power]);
    let (sets, rest) = vectors.as_chunks_mut::<N>();
    for set in sets {
        let x = each!(i in N => f64x8::load_array(simd, set[i]));
        let shifted = each!(i in N => x[i].mul_add_precise(halvings, ROUND));
        let fractions = each!(i in N => x[i].mul_sub_precise(halvings, shifted[i] - ROUND));
        let mut sums = [f64x8::splat(simd, terms[0]); N];
        for &term in &terms[1..] {
            sums = each!(i in N => fused(sums[i], fractions[i], f64x8::splat(simd, term)));
        }
        for i in 0..N {
            let power: f64x8<S> = (shifted[i].bitcast::<u64x8<S>>() << 52).bitcast();
            set[i] = *shifted[i].simd_gt(ROUND - 145.0).select(sums[i] * power, f64x8::splat(simd, 0.0));
        }
    }
    rest
}

/// ln(x) for a positive, normal x, by the same method as `ln_f32`.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    const BIAS: u64 = 1 << 62;
    let biased = (x.to_bits().wrapping_sub(f64::consts::FRAC_1_SQRT_2.to_bits()).wrapping_add(BIAS)) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_add(BIAS).wrapping_sub(biased << 52));
    let exponent = f64::from_bits(ROUND_F64.to_bits().wrapping_add(biased)) - (ROUND_F64 + 1024.0);
    let s = (m - 1.0) / (m + 1.0);
    let terms =
        [2.0f64 / 19.0, 2.0 / 17.0, 2.0 / 15.0, 2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 0.4, 2.0 / 3.0, 2.0];
    exponent.mul_add(f64::consts::LN_2, s * polynomial!(s * s, terms))
}

/// exp(x), with x held within ±80.
#[inline(always)]
pub fn exp_f32(x: f32) -> f32 {
    const LN_2_REMAINDER: f32 = (f64::consts::LN_2 - f32::consts::LN_2 as f64) as f32;
    let x = x.clamp(-80.0, 80.0);
    let shifted = x.mul_add(f32::consts::LOG2_E, ROUND_F32);
    let k = shifted - ROUND_F32;
    let r = k.mul_add(-LN_2_REMAINDER, k.mul_add(-f32::consts::LN_2, x));
    let sum = polynomial!(r, [1.0f32 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    f32::from_bits(sum.to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// ln(x) for a positive, normal x, by ln m = 2·atanh((m − 1)/(m + 1)) on m in [√½, √2).
#[inline(always)]
pub fn ln_f32(x: f32) -> f32 {
    let exponent = x.to_bits().wrapping_sub(f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let m = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let s = (m - 1.0) / (m + 1.0);
    let series = polynomial!(s * s, [2.0f32 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    (exponent as f32).mul_add(f32::consts::LN_2, s * series)
}

/// cos(2π·turns) of `N` vectors side by side, for |turns| below 2²².
#[inline(always)]
pub(crate) fn cos_turns<S: Simd, const N: usize>(turns: [f32x16<S>; N]) -> [f32x16<S>; N] {
    let fractions = each!(i in N => turns[i] - ((turns[i] + ROUND_F32) - ROUND_F32));
    let squares = each!(i in N => fractions[i] * fractions[i]);
    let mut sums = [f32x16::splat(turns[0].simd, COSINE[0]); N];
    for &term in &COSINE[1..] {
        sums = each!(i in N => sums[i].mul_add_precise(squares[i], term));
    }
    sums
}

/// √x for a positive, normal x, to two units in the last place, by Newton's method on 1/√x. The processor's own
/// root would share one slow unit with the divisions around it.
#[inline(always)]
pub(crate) fn sqrt_f32(x: f32) -> f32 {
    // Halving the exponent gives a first guess within 3.5% (Lomont 2003).
    let guess = f32::from_bits(0x5f37_5a86_u32.wrapping_sub(x.to_bits() >> 1));
    let (mut root, mut half_inverse) = (x * guess, 0.5 * guess);
    // The miss is relative. The residual x − root² of a tiny x would be denormal, which is slow on Intel processors.
    for _ in 0..3 {
        let miss = root.mul_add(-half_inverse, 0.5);
        (root, half_inverse) = (root.mul_add(miss, root), half_inverse.mul_add(miss, half_inverse));
    }
    root
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Fallback, SimdBase, f32x16};

    use super::{cos_turns, exp_f32, ln, ln_f32, sqrt_f32};
    use crate::numeric::simd::vectorized;

    fn decay(x: f64) -> f64 {
        let mut values = [x; 73];
        vectorized!(simd => super::decay(simd, 1.0, 1.0, &mut values));
        assert!(values.iter().all(|&value| value == values[0]));
        values[0]
    }

    #[test]
    fn agree_with_the_standard_library() {
        for step in 0..20_000 {
            let u = (f64::from(step) + 0.37) / 20_000.0;
            // The error grows with the exponent, just as the effect of the exponent's own rounding does.
            assert!((decay(100.0 * u) / (-100.0 * u).exp() - 1.0).abs() < 1e-15 + 100.0 * u * f64::EPSILON);
            let wide = (1400.0 * u - 700.0).exp();
            assert!((ln(wide) / wide.ln() - 1.0).abs() < 1e-15 && (ln(2.0 * u) / (2.0 * u).ln() - 1.0).abs() < 1e-15);
            let x = (120.0 * u - 60.0) as f32;
            assert!((f64::from(exp_f32(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7);
            let exact = f64::from(x.exp()).ln();
            assert!((f64::from(ln_f32(x.exp())) - exact).abs() < 3e-7 * exact.abs());
            let cosine = cos_turns([f32x16::splat(Fallback::new(), x)])[0][0];
            assert!((f64::from(cosine) - (f64::from(x) * std::f64::consts::TAU).cos()).abs() < 1e-6);
            assert!((sqrt_f32((1.3 * x).exp()) / (1.3 * x).exp().sqrt() - 1.0).abs() <= 2.0 * f32::EPSILON);
        }
        assert_eq!([decay(0.0), decay(1e300), decay(f64::INFINITY)], [1.0, 0.0, 0.0]);
    }
}
