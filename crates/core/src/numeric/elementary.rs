//! exp, ln and cos without branches or tables, so that loops over them vectorise and give the same bits everywhere.

use std::{f32, f64};

use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdFloat, f64x8, u64x8};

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

/// 1/k! for k = 0, 1, …
const TAYLOR: [f64; 13] = {
    let mut terms = [1.0; 13];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// Adding one of these rounds to a whole number, and leaves that number in the low bits.
const ROUND_F64: f64 = 1.5 * (1u64 << 52) as f64;
const ROUND_F32: f32 = 1.5 * (1u32 << 23) as f32;

/// Replaces each x ≥ 0 by `scale`·exp(−`rate`·x). An exponent of −100 or less gives zero, which
/// keeps denormals out of later products.
#[inline(always)]
pub(crate) fn decay<S: Simd>(simd: S, scale: f64, rate: f64, values: &mut [f64]) {
    let (chunks, rest) = values.as_chunks_mut();
    for chunk in chunks {
        decay_chunk(simd, scale, rate, chunk);
    }
    if !rest.is_empty() {
        let mut chunk = [0.0; 16];
        chunk[..rest.len()].copy_from_slice(rest);
        decay_chunk(simd, scale, rate, &mut chunk);
        rest.copy_from_slice(&chunk[..rest.len()]);
    }
}

/// Two vectors go through the long chain of multiplications side by side, which hides its latency.
#[inline(always)]
fn decay_chunk<S: Simd>(simd: S, scale: f64, rate: f64, chunk: &mut [f64; 16]) {
    const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;
    let splat = |value: f64| f64x8::splat(simd, value);
    let x = [f64x8::from_slice(simd, &chunk[..8]) * -rate, f64x8::from_slice(simd, &chunk[8..]) * -rate];
    let mut shifted = x;
    let mut r = x;
    let mut sums = [splat(TAYLOR[12]); 2];
    for i in 0..2 {
        shifted[i] = x[i].mul_add_precise(f64::consts::LOG2_E, splat(ROUND_F64));
        let k = shifted[i] - ROUND_F64;
        r[i] = k.mul_add_precise(-LN_2_REMAINDER, k.mul_add_precise(-f64::consts::LN_2, x[i]));
    }
    for power in (0..12).rev() {
        for i in 0..2 {
            sums[i] = sums[i].mul_add_precise(r[i], splat(TAYLOR[power]));
        }
    }
    for i in 0..2 {
        let value: f64x8<S> = (sums[i].bitcast::<u64x8<S>>() + (shifted[i].bitcast::<u64x8<S>>() << 52)).bitcast();
        x[i].simd_gt(-100.0).select(value * scale, splat(0.0)).store_slice(&mut chunk[8 * i..][..8]);
    }
}

/// ln(x) for a positive, normal x, by the same method as `ln_f32`.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    const BIAS: u64 = 1 << 62;
    let biased = (x.to_bits().wrapping_sub(f64::consts::FRAC_1_SQRT_2.to_bits()).wrapping_add(BIAS)) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_add(BIAS).wrapping_sub(biased << 52));
    let exponent = f64::from_bits(ROUND_F64.to_bits() + biased) - (ROUND_F64 + 1024.0);
    let s = (m - 1.0) / (m + 1.0);
    let terms =
        [2.0f64 / 19.0, 2.0 / 17.0, 2.0 / 15.0, 2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 0.4, 2.0 / 3.0, 2.0];
    exponent.mul_add(f64::consts::LN_2, s * polynomial!(s * s, terms))
}

/// exp(x), with x held within ±80.
#[inline(always)]
pub(crate) fn exp_f32(x: f32) -> f32 {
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
pub(crate) fn ln_f32(x: f32) -> f32 {
    let exponent = (x.to_bits() as i32 - f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m = f32::from_bits((x.to_bits() as i32 - (exponent << 23)) as u32);
    let s = (m - 1.0) / (m + 1.0);
    let series = polynomial!(s * s, [2.0f32 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    (exponent as f32).mul_add(f32::consts::LN_2, s * series)
}

/// cos(2π·turns), for |turns| below 2²².
#[inline(always)]
pub(crate) fn cos_turns(turns: f32) -> f32 {
    let fraction = turns - ((turns + ROUND_F32) - ROUND_F32);
    // cos(2πf) = sin(2π(¼ − |f|)), an angle within ±π/2.
    let angle = fraction.abs().mul_add(-f32::consts::TAU, f32::consts::FRAC_PI_2);
    let terms = [-1.0f32 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    angle * polynomial!(angle * angle, terms)
}

#[cfg(test)]
mod tests {
    use super::{cos_turns, exp_f32, ln, ln_f32};
    use crate::numeric::simd::vectorized;

    fn decay(x: f64) -> f64 {
        let mut values = [x; 17];
        vectorized!(simd => super::decay(simd, 1.0, 1.0, &mut values));
        assert_eq!(values[0], values[16]);
        values[0]
    }

    #[test]
    fn agree_with_the_standard_library() {
        for step in 0..20_000 {
            let u = (f64::from(step) + 0.37) / 20_000.0;
            assert!((decay(100.0 * u) / (-100.0 * u).exp() - 1.0).abs() < 1e-15);
            let wide = (1400.0 * u - 700.0).exp();
            assert!((ln(wide) / wide.ln() - 1.0).abs() < 1e-15 && (ln(2.0 * u) / (2.0 * u).ln() - 1.0).abs() < 1e-15);
            let x = (120.0 * u - 60.0) as f32;
            assert!((f64::from(exp_f32(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7);
            let exact = f64::from(x.exp()).ln();
            assert!((f64::from(ln_f32(x.exp())) - exact).abs() < 3e-7 * exact.abs());
            assert!((f64::from(cos_turns(x)) - (f64::from(x) * std::f64::consts::TAU).cos()).abs() < 5e-7);
        }
        assert_eq!([decay(0.0), decay(1e300), decay(f64::INFINITY)], [1.0, 0.0, 0.0]);
    }
}
