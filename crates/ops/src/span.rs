//! Evenly spaced values, as a parameter.

use calibo_base::{Result, settings::within};
use calibo_core::numeric::summary::linspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Span {
    pub from: f64,
    pub to: f64,
    pub count: usize,
}

impl Span {
    /// Checks the count. Errors name the parameter `key`.
    pub fn check(self, key: &str) -> Result<()> {
        within("count", self.count, 1..=10_000).map_err(|error| error.under(key))
    }

    pub fn values(self) -> Vec<f64> {
        linspace(self.from, self.to, self.count)
    }
}
