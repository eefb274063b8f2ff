//! Expected improvement in the arithmetic of Foldager et al.'s code, which the published protocol follows.

use std::f64::consts::FRAC_1_SQRT_2;

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Acquisition, AcquisitionContext};
use crate::{
    numeric::{Rng, normal::ln_pdf},
    surrogate::Spread,
};

const LEAST_VARIANCE: f64 = 1e-9;

/// s·(φ(z) + z·Φ(z)), with Φ from erf. Below z ≈ −8.3, Φ rounds to 0, and the score is z² times too large. Below
/// z ≈ −38.6, φ underflows too, so if all candidates lie there, the pick is random.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EiWithoutLogs {
    sd: Option<Spread>,
}

impl Component for EiWithoutLogs {
    const NAME: &'static str = "ei-without-logs";
    const MODULE: &'static str = module_path!();
}

impl Acquisition for EiWithoutLogs {
    fn scores(&self, context: &AcquisitionContext, _: &mut Rng) -> Result<Vec<f64>> {
        if let Some(predictives) = context.predictives()? {
            return Ok(predictives.iter().map(|own| libm::exp(own.ln_improvement(context.best))).collect());
        }
        Ok(context.beliefs(self.sd)?.map(|(mean, sd)| improvement(context.best - mean, sd)).collect())
    }
}

fn improvement(gain: f64, sd: f64) -> f64 {
    let sd = sd.max(LEAST_VARIANCE.sqrt());
    let z = gain / sd;
    sd * (libm::exp(ln_pdf(z)) + z * 0.5 * (1.0 + libm::erf(z * FRAC_1_SQRT_2)))
}

#[cfg(test)]
mod tests {
    use super::improvement;

    #[test]
    fn is_exact_near_the_best_and_loses_its_digits_far_from_it() {
        // φ(1) + Φ(1) = 1.0833154706, and φ(10) = 7.6945986267e-23.
        assert!((improvement(2.0, 2.0) - 2.166_630_941_2).abs() < 1e-9);
        assert!((improvement(-10.0, 1.0) / 7.694_598_626_7e-23 - 1.0).abs() < 1e-9);
        assert_eq!([improvement(-40.0, 1.0), improvement(-1.0, 0.0)], [0.0; 2]);
    }
}
