//! The operation `ols`.

use std::collections::BTreeMap;

use calibo_base::{Result, component::Component, table::Table};
use calibo_core::stats::{Errors, Formula, Regression};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// Least squares with dummy contrasts.
///
/// Ports: `table`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ols {
    pub formula: String,
    #[serde(default)]
    pub baselines: BTreeMap<String, String>,
    /// `"classical"`, `"hc3"` or `{ clustered = "COLUMN" }`.
    #[serde(default)]
    #[schemars(with = "serde_json::Value")]
    errors: Errors,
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
        let table = table_files::read(input)?;
        let fit = self.fit(&table)?;
        let model =
            format!("Model: {}. {}", self.formula.split_whitespace().collect::<Vec<_>>().join(" "), fit.summary());
        table_files::pass_on(
            &fit.table()?,
            &[table_files::notes(input, &table)?, fit.warnings.clone(), vec![model]].concat(),
        )
    }
}

impl Ols {
    pub fn fit(&self, table: &Table) -> Result<Regression> {
        self.fit_with(table, &self.errors)
    }

    pub fn fit_with(&self, table: &Table, errors: &Errors) -> Result<Regression> {
        Regression::fit_with(table, &self.formula.parse()?, &self.baselines, errors)
    }
}
