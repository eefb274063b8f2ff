//! h(z) = φ(z) + z·Φ(z), the expected excess of a standard normal over −z. Expected improvement and CRPS rest on it.
//!
//! With t = |z|, h(−t) = φ(t)·g(t) and h(t) = t + h(−t).

use std::{f64::consts::PI, sync::LazyLock};

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};

use super::{
    elementary::{decay, ln},
    normal,
    simd::{each, fused, is_wide, vectorized},
};

const AT_ONCE: usize = 128;

/// ln(s·h(z)) for each z and its s.
pub(crate) fn ln_improvements(z: &[f64], sds: &[f64]) -> Vec<f64> {
    let mut scores = sds.to_vec();
    vectorized!(simd => for (z, scores) in z.chunks(AT_ONCE).zip(scores.chunks_mut(AT_ONCE)) {
        let [densities, factors] = tails(simd, z);
        for (((score, &z), density), &g) in scores.iter_mut().zip(z).zip(&densities).zip(&factors) {
            let (factor, exponent) = if z > 0.0 { (density.mul_add(g, z), 0.0) } else { (g, normal::ln_pdf(z)) };
            *score = ln((*score * factor).max(f64::MIN_POSITIVE)) + exponent;
        }
    });
    scores
}

/// E|Z − z| = |z| + 2·h(−|z|) for each z, where Z is a standard normal.
pub(crate) fn mean_distances(z: &[f64]) -> Vec<f64> {
    let mut distances = z.to_vec();
    vectorized!(simd => for z in distances.chunks_mut(AT_ONCE) {
        let [densities, factors] = tails(simd, z);
        for ((z, density), &g) in z.iter_mut().zip(&densities).zip(&factors) {
            *z = (density + density).mul_add(g, z.abs());
        }
    });
    distances
}

/// φ(t) and g(t) at t = |z|, for up to `AT_ONCE` values.
#[inline(always)]
fn tails<S: Simd>(simd: S, z: &[f64]) -> [[f64; AT_ONCE]; 2] {
    let [mut densities, mut factors] = [[0.0; AT_ONCE]; 2];
    for ((density, factor), z) in densities.iter_mut().zip(&mut factors).zip(z) {
        (*density, *factor) = (z * z, (BEND + z.abs()).recip());
    }
    decay(simd, FRAC_1_SQRT_TAU, 0.5, &mut densities);
    let vectors = factors.as_chunks_mut().0;
    if const { is_wide::<S>() } {
        sum_series::<S, 8>(simd, vectors)
    } else {
        sum_series::<S, 2>(simd, vectors)
    }
    [densities, factors]
}

/// Replaces each 1/(4 + t) by g(t), by Clenshaw's recurrence on `N` vectors side by side.
#[inline(always)]
fn sum_series<S: Simd, const N: usize>(simd: S, vectors: &mut [[f64; 8]]) {
    let series = SERIES.as_chunks().0;
    for set in vectors.as_chunks_mut::<N>().0 {
        let twice_x = each!(i in N => f64x8::load_array(simd, set[i]).mul_add_precise(4.0 * BEND, -2.0));
        let [mut later, mut latest] = [[f64x8::splat(simd, 0.0); N]; 2];
        for &[even, odd] in series.iter().rev() {
            later = each!(i in N => fused(twice_x[i], latest[i], odd - later[i]));
            latest = each!(i in N => fused(twice_x[i], later[i], even - latest[i]));
        }
        for i in 0..N {
            let near = f64x8::load_array(simd, set[i]);
            set[i] = *((twice_x[i] * -0.5).mul_add_precise(later[i], latest[i]) * near * near);
        }
    }
}

const FRAC_1_SQRT_TAU: f64 = 0.398_942_280_401_432_7;
const BEND: f64 = 4.0;
const TERMS: usize = 24;

/// The Chebyshev series of (4 + t)²·g(t) in x = (4 − t)/(4 + t). In x, the function is smooth up to t = ∞.
static SERIES: LazyLock<[f64; TERMS]> = LazyLock::new(|| {
    let angles: [f64; TERMS] = std::array::from_fn(|node| PI * (node as f64 + 0.5) / TERMS as f64);
    let values =
        angles.map(libm::cos).map(|x| BEND * (1.0 - x) / (1.0 + x)).map(|t| (BEND + t) * (BEND + t) * tail_factor(t));
    std::array::from_fn(|term| {
        let sum: f64 = angles.iter().zip(values).map(|(angle, value)| value * libm::cos(term as f64 * angle)).sum();
        sum * if term == 0 { 1.0 } else { 2.0 } / TERMS as f64
    })
});

/// g(t) = 1 − t·Φ(−t)/φ(t). For large t the subtraction loses precision, so Laplace's continued fraction is used.
pub(crate) fn tail_factor(t: f64) -> f64 {
    if t < 2.0 {
        return 1.0 - t * normal::cdf(-t) / libm::exp(normal::ln_pdf(t));
    }
    let rest = (1..if t < 8.0 { 300 } else { 20 }).rev().fold(0.0, |rest, depth| f64::from(depth) / (t + rest));
    rest / (t + rest)
}

#[cfg(test)]
mod tests {
    use super::{ln_improvements, normal};

    /// φ(z) + z·Φ(z) = φ(z)·∫₀^∞ t·exp(z·t − t²/2) dt, by the midpoint rule.
    #[test]
    fn matches_quadrature_far_into_the_tail() {
        for z in [3.0_f64, 0.4, 0.0, -1.0, -2.5, -10.0, -25.0, -45.0, -1000.0] {
            let step = 40.0 / (1.0 - z.min(0.0)) / 400_000.0;
            let terms =
                (0..400_000).map(|i| (f64::from(i) + 0.5) * step).map(|t| t * (z * t - 0.5 * t * t).exp() * step);
            let exact = normal::ln_pdf(z) + (2.0 * terms.sum::<f64>()).ln();
            assert!((ln_improvements(&[z], &[2.0])[0] - exact).abs() < 1e-7, "z = {z}");
        }
    }
}
