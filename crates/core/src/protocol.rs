//! The sound settings, which calibo recommends in place of the paper's. docs/your-data.md says how they were chosen.

use std::str::FromStr;

use calibo_base::{Error, Result, component::spelt_out};
use serde_json::{Value, json};

/// The settings that a surrogate or a method has when only its name is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// Those that calibo recommends. They assume standardised inputs.
    Sound,
    /// Those of Foldager et al. (2023), which are each component's defaults.
    Published,
}

impl FromStr for Protocol {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "sound" => Ok(Self::Sound),
            "published" => Ok(Self::Published),
            _ => Err(Error::unknown("protocol", name, ["sound", "published"])),
        }
    }
}

impl Protocol {
    /// The settings of the component `name` that differ from its defaults.
    pub fn settings(self, name: &str) -> Value {
        match (self, name) {
            (Self::Sound, "gp") => json!({
                "kernel": "matern52",
                "lengthscales": "per-input",
                "lengthscale_prior": { "log_normal": { "mean": 1.0, "sd": 0.5 } },
                "outputscale_prior": { "log_normal": { "mean": 1.0, "sd": 1.0 } },
                "noise_prior": { "log_normal": { "mean": -3.0, "sd": 1.5 } },
                "noise_start": 0.05,
                "noise_floor": 1e-6,
                "most_fitted": 300,
            }),
            (Self::Sound, "bnn-small") => json!({ "prior_sds": [1.0, 0.5], "learning_rate": 0.03, "noise_sd": 0.1 }),
            (Self::Sound, "bnn") => json!({ "prior_sds": [1.0, 0.25, 0.5], "learning_rate": 0.02, "noise_sd": 0.1 }),
            (Self::Sound, "ucb") => json!({ "beta": 4.0 }),
            _ => json!({}),
        }
    }

    /// Adds to a choice of a component those of the protocol's settings that the choice leaves open.
    pub fn completed(self, choice: &Value) -> Value {
        let given = spelt_out(choice);
        let mut settings = self.settings(given.get("name").and_then(Value::as_str).unwrap_or_default());
        given.into_iter().for_each(|(key, value)| settings[key] = value);
        settings
    }

    /// A choice of a surrogate under this protocol. A sound one also standardises the objective at every fit.
    pub fn surrogate(self, choice: Value) -> Value {
        match self {
            Self::Sound => json!({ "name": "sound", "surrogate": choice }),
            Self::Published => choice,
        }
    }
}
