//! Thompson sampling (Thompson 1933).

use serde::{Deserialize, Serialize};

use super::{Acquisition, Outlook};
use crate::{
    component::Component,
    error::{Error, Result},
    numeric::{Rng, normal, simd::vectorized},
    surrogate::{Draw, Spread},
};

/// Minus one draw of the objective.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Thompson {
    /// What is drawn. By default it is the surrogate's convention, or independent draws if the
    /// surrogate has no joint ones.
    pub draw: Option<Draw>,
    /// The SD of independent draws; by default, the surrogate's convention.
    pub sd: Option<Spread>,
}

impl Component for Thompson {
    const NAME: &'static str = "ts";
    const MODULE: &'static str = module_path!();
}

impl Acquisition for Thompson {
    fn scores(&self, outlook: &Outlook, rng: &mut Rng) -> Result<Vec<f64>> {
        if self.draw.unwrap_or(outlook.conventions.draw) == Draw::Joint {
            if let Some(values) = outlook.posterior.draw(outlook.candidates, rng)? {
                return Ok(values.into_iter().map(|value| -value).collect());
            }
            if self.draw.is_some() {
                return Err(Error::input("this surrogate has no joint draws").hint("set `draw = \"independent\"`"));
            }
        }
        let mut noise = vec![0.0; outlook.candidates.count()];
        vectorized!(_simd => normal::fill(rng, &mut noise));
        Ok(outlook.beliefs(self.sd)?.zip(noise).map(|((mean, sd), z)| -(mean + sd * f64::from(z))).collect())
    }
}
