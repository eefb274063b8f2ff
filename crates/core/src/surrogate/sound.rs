//! The sound settings, which calibo recommends in place of the paper's. docs/your-data.md says how they were chosen.

use calibo_base::{
    Result,
    component::{Component, Registry, Selected},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{FitSeeds, Posterior, Prediction, Surrogate, wrapper::wrap};
use crate::{
    numeric::{Points, Rng},
    problem::{Observations, Scale},
};

/// A surrogate that standardises the objective at every fit, and whose acquisitions see σ itself.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sound {
    /// A name, or a table of `name` and the settings that differ from the sound ones.
    surrogate: Value,
}

impl Component for Sound {
    const NAME: &'static str = "sound";
    const MODULE: &'static str = module_path!();
}

/// The sound settings of the surrogate `name` that differ from the paper's. They assume standardised inputs.
#[doc(hidden)]
pub fn sound_settings(name: &str) -> Value {
    match name {
        "gp" => json!({
            "kernel": "matern52",
            "lengthscales": "per-input",
            "lengthscale_prior": { "log_normal": { "mean": 1.0, "sd": 0.5 } },
            "outputscale_prior": { "log_normal": { "mean": 1.0, "sd": 1.0 } },
            "noise_prior": { "log_normal": { "mean": -3.0, "sd": 1.5 } },
            "noise_start": 0.05,
            "noise_floor": 1e-6,
            "most_fitted": 300,
        }),
        "bnn-small" => json!({ "prior_sds": [1.0, 0.5], "learning_rate": 0.03, "noise_sd": 0.1 }),
        "bnn" => json!({ "prior_sds": [1.0, 0.25, 0.5], "learning_rate": 0.02, "noise_sd": 0.1 }),
        _ => json!({}),
    }
}

impl Sound {
    pub fn select(self, registry: &Registry<dyn Surrogate>) -> Result<Selected<dyn Surrogate>> {
        let name = self.surrogate.get("name").unwrap_or(&self.surrogate);
        let mut inner = sound_settings(name.as_str().unwrap_or_default());
        inner["name"] = name.clone();
        self.surrogate.as_object().into_iter().flatten().for_each(|(key, value)| inner[key] = value.clone());
        wrap(&self, &inner, registry, Standardising)
    }
}

struct Standardising(Box<dyn Surrogate>);

impl Surrogate for Standardising {
    fn check_size(&self, observations: usize) -> Result<()> {
        self.0.check_size(observations)
    }

    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let scale = Scale::of(data.y());
        Ok(Box::new(InUnits(self.0.fit(&scale.observe(data.x().rows().to_owned(), data)?, seeds)?, scale)))
    }
}

struct InUnits(Box<dyn Posterior>, Scale);

impl Posterior for InUnits {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let mut prediction = self.0.predict(points)?;
        prediction.mean.iter_mut().for_each(|mean| *mean = self.1.undo(*mean));
        prediction.sds().for_each(|sd| *sd *= self.1.sd);
        Ok(prediction)
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        Ok(self.0.draw(points, rng)?.map(|values| values.into_iter().map(|value| self.1.undo(value)).collect()))
    }
}
