//! Expected improvement (Jones et al. 1998), in logs (Ament et al. 2023).

use std::{f64::consts::PI, sync::LazyLock};

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Acquisition, AcquisitionContext};
use crate::{
    numeric::{
        Rng,
        elementary::{decay, ln},
        normal,
        simd::vectorized,
    },
    surrogate::Spread,
};

/// The logarithm of the expected improvement over the best observation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ExpectedImprovement {
    /// Whether to use σ or √σ. The default is the surrogate's convention.
    pub sd: Option<Spread>,
}

impl Component for ExpectedImprovement {
    const NAME: &'static str = "ei";
    const MODULE: &'static str = module_path!();
}

impl Acquisition for ExpectedImprovement {
    fn scores(&self, context: &AcquisitionContext, _: &mut Rng) -> Result<Vec<f64>> {
        let (z, sds): (Vec<f64>, Vec<f64>) =
            context.beliefs(self.sd)?.map(|(mean, sd)| ((context.best - mean) / sd, sd)).unzip();
        Ok(ln_improvements(&z, &sds))
    }

    fn scores_log_gains(&self) -> bool {
        true
    }
}

/// ln(s·h(z)), where h(z) = φ(z) + z·Φ(z). With t = |z|, h(−t) = φ(t)·g(t) and h(t) = t + h(−t).
pub(super) fn ln_improvements(z: &[f64], sds: &[f64]) -> Vec<f64> {
    const AT_ONCE: usize = 128;
    let series = &*SERIES;
    let mut scores = Vec::with_capacity(z.len() + AT_ONCE);
    vectorized!(simd => for (given, sds) in z.chunks(AT_ONCE).zip(sds.chunks(AT_ONCE)) {
        let [mut z, mut s, mut x, mut density, mut later, mut latest] = [[0.0f64; AT_ONCE]; 6];
        z[..given.len()].copy_from_slice(given);
        s[..sds.len()].copy_from_slice(sds);
        for i in 0..AT_ONCE {
            (x[i], density[i]) = (2.0 * BEND / (BEND + z[i].abs()) - 1.0, z[i] * z[i]);
        }
        decay(simd, FRAC_1_SQRT_TAU, 0.5, &mut density);
        // Clenshaw's recurrence, two terms at a time.
        for &[even, odd] in series.as_chunks().0.iter().rev() {
            for i in 0..AT_ONCE {
                later[i] = (x[i] + x[i]).mul_add(latest[i], odd - later[i]);
                latest[i] = (x[i] + x[i]).mul_add(later[i], even - latest[i]);
            }
        }
        for i in 0..AT_ONCE {
            let near = (BEND + z[i].abs()).recip();
            let g = x[i].mul_add(-later[i], latest[i]) * near * near;
            let (factor, exponent) = if z[i] > 0.0 { (density[i].mul_add(g, z[i]), 0.0) } else { (g, normal::ln_pdf(z[i])) };
            s[i] = ln((s[i] * factor).max(f64::MIN_POSITIVE)) + exponent;
        }
        scores.extend_from_slice(&s[..given.len()]);
    });
    scores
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
pub(super) fn tail_factor(t: f64) -> f64 {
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
