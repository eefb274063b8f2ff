//! The intervention of Foldager et al. (2023): a surrogate's σ, multiplied by a constant.

use calibo_base::{
    Result,
    component::{Component, Registry, Selected},
    settings::positive,
};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Conventions, FitSeeds, Posterior, Prediction, Surrogate, wrapper::wrap};
use crate::{
    numeric::{Points, Rng},
    problem::Observations,
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scaled {
    surrogate: Value,
    factor: f64,
}

impl Component for Scaled {
    const NAME: &'static str = "scaled";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("factor", self.factor)
    }
}

impl Scaled {
    pub fn select(self, registry: &Registry<dyn Surrogate>) -> Result<Selected<dyn Surrogate>> {
        wrap(&self, &self.surrogate, registry, |inner| Times(inner, self.factor))
    }
}

struct Times<T: ?Sized>(Box<T>, f64);

impl Surrogate for Times<dyn Surrogate> {
    fn check_size(&self, observations: usize) -> Result<()> {
        self.0.check_size(observations)
    }

    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        Ok(Box::new(Times(self.0.fit(data, seeds)?, self.1)))
    }

    fn conventions(&self) -> Conventions {
        self.0.conventions()
    }
}

impl Posterior for Times<dyn Posterior> {
    fn correlate(&self, points: &Points, normals: &[f64], columns: usize) -> Result<Option<Vec<f64>>> {
        self.0.correlate(points, normals, columns)
    }

    fn predict(&self, points: &Points) -> Result<Prediction> {
        let mut prediction = self.0.predict(points)?;
        prediction.sds().for_each(|sd| *sd *= self.1);
        Ok(prediction)
    }

    fn is_gaussian(&self) -> bool {
        self.0.is_gaussian()
    }

    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        let (mut quantiles, means) = (self.0.quantiles(points, levels)?, self.0.predict(points)?.mean);
        for (mut row, mean) in quantiles.outer_iter_mut().zip(means) {
            row.mapv_inplace(|value| mean + self.1 * (value - mean));
        }
        Ok(quantiles)
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        let Some(values) = self.0.draw(points, rng)? else { return Ok(None) };
        let means = self.0.predict(points)?.mean;
        Ok(Some(values.iter().zip(means).map(|(value, mean)| mean + self.1 * (value - mean)).collect()))
    }
}
