//! Thompson sampling (Thompson 1933).

use calibo_base::{Error, Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Acquisition, AcquisitionContext};
use crate::{
    numeric::{Rng, normal},
    surrogate::{Draw, Spread},
};

/// Scores the candidates by one draw of the objective, negated so that the lowest value wins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thompson {
    /// What is drawn. By default it is the surrogate's convention, or independent draws if the
    /// surrogate has no joint ones.
    pub draw: Option<Draw>,
    /// Whether independent draws use σ or √σ. The default is the surrogate's convention.
    pub sd: Option<Spread>,
    /// Whether every step of a run gets the same random numbers, as the forest does in the authors' code.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reseed: bool,
}

impl Component for Thompson {
    const NAME: &'static str = "ts";
    const MODULE: &'static str = module_path!();
}

impl Acquisition for Thompson {
    fn scores(&self, context: &AcquisitionContext, rng: &mut Rng) -> Result<Vec<f64>> {
        let rng = if self.reseed { &mut rng.clone() } else { rng };
        let posterior = context.posterior.sampled_model().unwrap_or(context.posterior);
        let context = AcquisitionContext { posterior, ..*context };
        if self.draw.unwrap_or(context.conventions.draw) == Draw::Joint {
            if let Some(values) = context.posterior.draw(context.candidates, rng)? {
                return Ok(values.into_iter().map(|value| -value).collect());
            }
            if self.draw.is_some() {
                return Err(Error::input("this surrogate has no joint draws").hint("set `draw = \"independent\"`"));
            }
        }
        let noise = normal::draws(rng, context.candidates.count());
        if let Some(predictives) = context.predictives()? {
            return Ok(predictives.iter().zip(noise).map(|(own, z)| -own.value(z.into())).collect());
        }
        Ok(context.beliefs(self.sd)?.zip(noise).map(|((mean, sd), z)| -(mean + sd * f64::from(z))).collect())
    }
}
