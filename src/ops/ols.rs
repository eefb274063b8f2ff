//! `ols`: least squares with dummy contrasts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::formats::tables;
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    stats::{Formula, Regression},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ols {
    formula: String,
    #[serde(default)]
    baselines: BTreeMap<String, String>,
}

impl Component for Ols {
    const NAME: &'static str = "ols";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.formula.parse::<Formula>().map(drop).map_err(|error| error.under("formula"))
    }
}

impl Operation for Ols {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("table")?;
        let fit = Regression::fit(&tables::read(input)?, &self.formula.parse()?, &self.baselines)?;
        let model =
            format!("Model: {}. {}", self.formula.split_whitespace().collect::<Vec<_>>().join(" "), fit.summary());
        tables::pass_on(&fit.table()?, &[tables::notes(input)?, vec![model]].concat())
    }
}
