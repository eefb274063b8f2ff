//! The surrogate `sound`: another surrogate under the sound protocol.

use calibo_base::{
    Result,
    component::{Component, Registry, Selected},
};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FitSeeds, Posterior, Prediction, Surrogate, wrapper::wrap};
use crate::{
    numeric::{Points, Rng},
    problem::{Observations, Scale},
    protocol::Protocol,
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

impl Sound {
    pub fn select(self, registry: &Registry<dyn Surrogate>) -> Result<Selected<dyn Surrogate>> {
        wrap(&self, &Protocol::Sound.completed(&self.surrogate), registry, Standardising)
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

    fn is_gaussian(&self) -> bool {
        self.0.is_gaussian()
    }

    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        Ok(self.0.quantiles(points, levels)?.mapv_into(|value| self.1.undo(value)))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        Ok(self.0.draw(points, rng)?.map(|values| values.into_iter().map(|value| self.1.undo(value)).collect()))
    }
}
