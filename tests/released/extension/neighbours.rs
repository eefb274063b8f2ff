//! A surrogate: the mean and SD of the nearest observations.

use calibo::{
    Component, Error, Result,
    numeric::Points,
    problem::Observations,
    surrogate::{FitSeeds, Posterior, Prediction, Surrogate},
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Neighbours {
    #[serde(default = "three")]
    count: usize,
}

fn three() -> usize {
    3
}

impl Component for Neighbours {
    const NAME: &'static str = "neighbours";
    const MODULE: &'static str = module_path!();
    const SOURCES: &'static [&'static str] = &[include_str!("neighbours.rs")];

    fn check(&self) -> Result<()> {
        if self.count < 2 { Err(Error::input("`count` must be at least 2").under("count")) } else { Ok(()) }
    }
}

impl Surrogate for Neighbours {
    fn fit(&self, data: &Observations, _: FitSeeds) -> Result<Box<dyn Posterior>> {
        Ok(Box::new(Fitted { data: data.clone(), count: self.count.min(data.count()) }))
    }
}

struct Fitted {
    data: Observations,
    count: usize,
}

impl Posterior for Fitted {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let (known, mut means, mut sds) = (self.data.x().rows(), Vec::new(), Vec::new());
        for point in points.rows().outer_iter() {
            let distances = known.outer_iter().map(|other| (&other - &point).mapv(|leg| leg * leg).sum());
            let mut nearest: Vec<(f64, &f64)> = distances.zip(self.data.y()).collect();
            nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
            let values = || nearest[..self.count].iter().map(|(_, y)| **y);
            let mean = values().sum::<f64>() / self.count as f64;
            means.push(mean);
            sds.push((values().map(|y| (y - mean) * (y - mean)).sum::<f64>() / self.count as f64).sqrt());
        }
        Ok(Prediction::new(means, sds))
    }
}
