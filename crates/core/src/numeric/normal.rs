//! The standard normal distribution, in portable arithmetic.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use fearless_simd::{Simd, SimdBase, f32x16};
use rand::RngExt;

use super::{
    Rng,
    elementary::{cos_turns, ln_f32},
    simd::vectorized,
};

/// ln √(2π).
pub const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_7;

/// ln φ(z).
#[inline(always)]
pub fn ln_pdf(z: f64) -> f64 {
    -0.5 * z * z - LN_SQRT_TAU
}

/// Φ(z).
pub fn cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// Φ⁻¹(p).
pub fn quantile(p: f64) -> f64 {
    -statrs::function::erf::erfc_inv(2.0 * p) / FRAC_1_SQRT_2
}

/// One draw, by Box and Muller (1958).
pub fn draw(rng: &mut Rng) -> f64 {
    let radius = (-2.0 * libm::log(1.0 - rng.random::<f64>())).sqrt();
    radius * libm::cos(TAU * rng.random::<f64>())
}

/// Fills `draws` by the same method in single precision, in a form that vectorises.
#[inline(always)]
pub(crate) fn fill<S: Simd>(simd: S, rng: &mut Rng, draws: &mut [f32]) {
    const PAIRS: usize = 64;
    let unit = |bits: u32| ((bits >> 8) as i32 + 1) as f32 / (1 << 24) as f32;
    for chunk in draws.chunks_mut(2 * PAIRS) {
        let mut bits = [0u32; 2 * PAIRS];
        rng.fill(&mut bits);
        let mut pairs = [0.0; 2 * PAIRS];
        for i in 0..PAIRS {
            pairs[i] = (-2.0 * ln_f32(unit(bits[i]))).sqrt();
            pairs[PAIRS + i] = unit(bits[PAIRS + i]);
        }
        let (firsts, seconds) = pairs.as_chunks_mut::<16>().0.split_at_mut(PAIRS / 16);
        for (first, second) in firsts.iter_mut().zip(seconds) {
            let radius = f32x16::load_array(simd, *first);
            let turns = f32x16::load_array(simd, *second);
            let [cosine, sine] = cos_turns([turns, turns - 0.25]);
            (*first, *second) = (*(radius * cosine), *(radius * sine));
        }
        match <&mut [f32; 2 * PAIRS]>::try_from(&mut *chunk) {
            Ok(whole) => *whole = pairs,
            Err(_) => chunk.copy_from_slice(&pairs[..chunk.len()]),
        }
    }
}

/// `count` draws in single precision.
pub fn draws(rng: &mut Rng, count: usize) -> Vec<f32> {
    let mut draws = vec![0.0; count];
    vectorized!(simd => fill(simd, rng, &mut draws));
    draws
}

#[cfg(test)]
mod tests {
    use super::{cdf, draw, draws, quantile};
    use crate::numeric::Seed;

    #[test]
    fn both_samplers_pass_kolmogorov_smirnov() {
        let n = 200_001;
        let mut rng = Seed::of(["normal"]).rng();
        let single = draws(&mut rng, n);
        let paired: f32 = single.iter().zip(&single[64..]).map(|(a, b)| a * b).sum();
        assert!(paired.abs() < 4.0 * (n as f32).sqrt());
        let double: Vec<f64> = (0..n).map(|_| draw(&mut rng)).collect();
        for mut draws in [single.into_iter().map(f64::from).collect(), double] {
            draws.sort_by(f64::total_cmp);
            let gaps = draws.iter().enumerate().map(|(i, &z)| (cdf(z) - i as f64 / n as f64).abs());
            assert!(gaps.fold(0.0, f64::max) < 1.95 / (n as f64).sqrt());
        }
    }

    #[test]
    fn quantiles_match_the_tables() {
        assert!((quantile(0.975) - 1.959_963_984_540_054).abs() < 1e-12);
        assert!((quantile(0.001) + 3.090_232_306_167_813).abs() < 1e-12);
    }
}
