//! exp, ln and cos without branches or tables: loops over them vectorise, to the same bits everywhere.

use std::{f32, f64};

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

/// exp(−x) for x ≥ 0. It is zero from x = 100 on, which keeps denormals out of later products.
#[inline(always)]
pub(crate) fn decay(x: f64) -> f64 {
    const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;
    let shifted = x.mul_add(-f64::consts::LOG2_E, ROUND_F64);
    let k = shifted - ROUND_F64;
    let r = k.mul_add(-LN_2_REMAINDER, k.mul_add(-f64::consts::LN_2, -x));
    // Even and odd powers apart: two short chains in place of a long one.
    let (r2, t) = (r * r, TAYLOR);
    let even: f64 = polynomial!(r2, [t[12], t[10], t[8], t[6], t[4], t[2], t[0]]);
    let odd: f64 = polynomial!(r2, [t[11], t[9], t[7], t[5], t[3], t[1]]);
    let bits = odd.mul_add(r, even).to_bits().wrapping_add(shifted.to_bits() << 52);
    if x < 100.0 { f64::from_bits(bits) } else { 0.0 }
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
    use super::{cos_turns, decay, exp_f32, ln_f32};

    #[test]
    fn agree_with_the_standard_library() {
        for step in 0..20_000 {
            let u = (f64::from(step) + 0.37) / 20_000.0;
            assert!((decay(100.0 * u) / (-100.0 * u).exp() - 1.0).abs() < 1e-15);
            let x = (120.0 * u - 60.0) as f32;
            assert!((f64::from(exp_f32(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7);
            let exact = f64::from(x.exp()).ln();
            assert!((f64::from(ln_f32(x.exp())) - exact).abs() < 3e-7 * exact.abs());
            assert!((f64::from(cos_turns(x)) - (f64::from(x) * std::f64::consts::TAU).cos()).abs() < 5e-7);
        }
        assert_eq!([decay(0.0), decay(1e300), decay(f64::INFINITY)], [1.0, 0.0, 0.0]);
    }
}
