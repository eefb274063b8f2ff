//! Expected improvement (Jones et al. 1998), in logs (Ament et al. 2023).

use serde::{Deserialize, Serialize};

use super::{Acquisition, Outlook};
use crate::{
    component::Component,
    error::Result,
    numeric::{Rng, normal},
    surrogate::Spread,
};

/// The logarithm of the expected improvement over the best observation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ExpectedImprovement {
    /// The SD that it sees; by default, the surrogate's convention.
    pub sd: Option<Spread>,
}

impl Component for ExpectedImprovement {
    const NAME: &'static str = "ei";
    const MODULE: &'static str = module_path!();
}

impl Acquisition for ExpectedImprovement {
    fn scores(&self, outlook: &Outlook, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(outlook.beliefs(self.sd)?.map(|(mean, sd)| ln_improvement((outlook.best - mean) / sd, sd)).collect())
    }
}

/// ln(s·(φ(z) + z·Φ(z))).
fn ln_improvement(z: f64, sd: f64) -> f64 {
    if z > -25.0 {
        return libm::log(sd * (libm::exp(normal::ln_pdf(z)) + z * normal::cdf(z)));
    }
    // Mills' ratio, expanded: φ(z)·(1/z² − 3/z⁴ + 15/z⁶ − …).
    let w = (z * z).recip();
    let series = 1.0 - 3.0 * w * (1.0 - 5.0 * w * (1.0 - 7.0 * w * (1.0 - 9.0 * w)));
    normal::ln_pdf(z) + libm::log(sd * w * series)
}

#[cfg(test)]
mod tests {
    use super::{ln_improvement, normal};

    /// φ(z) + z·Φ(z) = φ(z)·∫₀^∞ t·exp(z·t − t²/2) dt, by the midpoint rule.
    #[test]
    fn matches_quadrature_far_into_the_tail() {
        for z in [3.0_f64, 0.0, -1.0, -10.0, -24.9, -25.1, -45.0, -1000.0] {
            let step = 40.0 / (1.0 - z.min(0.0)) / 400_000.0;
            let terms =
                (0..400_000).map(|i| (f64::from(i) + 0.5) * step).map(|t| t * (z * t - 0.5 * t * t).exp() * step);
            let exact = normal::ln_pdf(z) + (2.0 * terms.sum::<f64>()).ln();
            assert!((ln_improvement(z, 2.0) - exact).abs() < 1e-7, "z = {z}");
        }
    }
}
