//! Expected improvement (Jones et al. 1998), in logs (Ament et al. 2023).

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Acquisition, AcquisitionContext};
use crate::{
    numeric::{Rng, improvement::ln_improvements},
    surrogate::Spread,
};

/// The logarithm of the expected improvement over the best observation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
        if let Some(predictives) = context.predictives()? {
            return Ok(predictives.iter().map(|own| own.ln_improvement(context.best)).collect());
        }
        let (z, sds): (Vec<f64>, Vec<f64>) =
            context.beliefs(self.sd)?.map(|(mean, sd)| ((context.best - mean) / sd, sd)).unzip();
        Ok(ln_improvements(&z, &sds))
    }

    fn scores_log_gains(&self) -> bool {
        true
    }
}
