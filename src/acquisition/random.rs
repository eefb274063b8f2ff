//! Random search.

use serde::{Deserialize, Serialize};

use super::{Acquisition, Outlook};
use crate::{component::Component, error::Result, numeric::Rng};

/// Every candidate ties, so any may be picked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RandomSearch {}

impl Component for RandomSearch {
    const NAME: &'static str = "random";
    const MODULE: &'static str = module_path!();
}

impl Acquisition for RandomSearch {
    fn scores(&self, outlook: &Outlook, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(vec![0.0; outlook.candidates.count()])
    }
}
