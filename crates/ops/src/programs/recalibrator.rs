//! The surrogate `recalibrated-online`: another surrogate, whose quantile levels a Python function moves.

use calibo_base::{
    Result,
    component::{Component, Registry, Selected},
    settings::canonical,
};
use calibo_core::surrogate::{Online, Surrogate};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::python::Python;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecalibratedOnline {
    surrogate: Value,
    /// The function, as `FILE.py:NAME` or as a table.
    rule: Value,
}

impl Component for RecalibratedOnline {
    const NAME: &'static str = "recalibrated-online";
    const MODULE: &'static str = module_path!();
}

impl RecalibratedOnline {
    pub fn select(self, registry: &Registry<dyn Surrogate>) -> Result<Selected<dyn Surrogate>> {
        let inner = registry.select(&self.surrogate).map_err(|error| error.under("surrogate"))?;
        let rule = Python::of(&self.rule).and_then(Python::recalibrator).map_err(|error| error.under("rule"))?;
        let missing = inner.missing.map(|error| error.under("surrogate"));
        let missing = missing.or(rule.missing.map(|error| error.under("rule")));
        let settings = canonical(&Self { surrogate: inner.settings, rule: rule.settings })?;
        let model = Box::new(Online::new(inner.component, rule.component.into()));
        Ok(Selected::<dyn Surrogate>::new(settings, model).reaching(inner.code).lacking(missing))
    }
}
