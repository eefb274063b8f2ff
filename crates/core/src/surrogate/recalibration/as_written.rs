//! Recalibration as the paper describes it. The result is a proper distribution.

use calibo_base::{
    Result,
    component::{Component, Registry, Selected},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::map;
use crate::{
    numeric::{Points, Rng, summary::linspace},
    problem::Observations,
    surrogate::{Conventions, FitSeeds, Posterior, Prediction, Surrogate, wrapper::wrap},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::surrogate) struct Recalibrated {
    surrogate: Value,
    /// The number of cross-validation folds. With at least one fold per row, it is leave-one-out.
    folds: usize,
    /// The recalibrated CDF is evaluated at this many points, across μ ± `reach`·σ.
    points: usize,
    reach: f64,
}

impl Component for Recalibrated {
    const NAME: &'static str = "recalibrated";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        map::check(self.folds, self.points, self.reach)
    }
}

impl Recalibrated {
    pub fn select(self, registry: &Registry<dyn Surrogate>) -> Result<Selected<dyn Surrogate>> {
        let grid = linspace(-self.reach, self.reach, self.points);
        wrap(&self, &self.surrogate, registry, |inner| Recalibrator { inner, folds: self.folds, grid })
    }
}

struct Recalibrator {
    inner: Box<dyn Surrogate>,
    folds: usize,
    /// Where the CDF is evaluated, in SDs from the mean.
    grid: Vec<f64>,
}

impl Surrogate for Recalibrator {
    fn check_size(&self, observations: usize) -> Result<()> {
        self.inner.check_size(observations)
    }

    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let rows = data.count();
        let mut quantiles = Vec::new();
        let folds = self.folds.min(rows);
        for fold in (0..folds).filter(|_| rows > 1) {
            let (held, kept): (Vec<usize>, Vec<usize>) = (0..rows).partition(|row| row * folds / rows == fold);
            let posterior = self.inner.fit(&data.select(&kept), seeds.part(fold))?;
            quantiles.extend(map::quantiles(&*posterior, &data.select(&held))?);
        }
        let (shift, stretch) = moments(quantiles, &self.grid).unwrap_or((0.0, 1.0));
        Ok(Box::new(Moved { inner: self.inner.fit(data, seeds)?, shift, stretch }))
    }

    fn conventions(&self) -> Conventions {
        self.inner.conventions()
    }
}

/// The mean and SD of the recalibrated distribution, in units of σ. They are the same at every point. Returns `None`
/// if no mass falls on `grid`.
fn moments(quantiles: Vec<f64>, grid: &[f64]) -> Option<(f64, f64)> {
    let cdf = map::recalibrated_cdf(quantiles, f64::le, 0.0, grid)?;
    let cells = grid.windows(2).zip(cdf.windows(2));
    let masses: Vec<(f64, f64)> = cells.map(|(z, cdf)| (0.5 * (z[0] + z[1]), cdf[1] - cdf[0])).collect();
    let total = Some(masses.iter().map(|(_, mass)| mass).sum::<f64>()).filter(|&total| total > 0.0)?;
    let mean = masses.iter().map(|(z, mass)| z * mass).sum::<f64>() / total;
    // Each mass is spread evenly over its cell.
    let within_cell = (grid[1] - grid[0]) * (grid[1] - grid[0]) / 12.0;
    Some((
        mean,
        (masses.iter().map(|(z, mass)| (z - mean) * (z - mean) * mass).sum::<f64>() / total + within_cell).sqrt(),
    ))
}

/// A posterior whose mean is μ + `shift`·σ and whose SD is `stretch`·σ.
struct Moved {
    inner: Box<dyn Posterior>,
    shift: f64,
    stretch: f64,
}

impl Posterior for Moved {
    fn correlate(&self, points: &Points, normals: &[f64], columns: usize) -> Result<Option<Vec<f64>>> {
        self.inner.correlate(points, normals, columns)
    }

    fn predict(&self, points: &Points) -> Result<Prediction> {
        let mut prediction = self.inner.predict(points)?;
        prediction.mean.iter_mut().zip(&prediction.sd).for_each(|(mean, sd)| *mean += self.shift * sd);
        prediction.sds().for_each(|sd| *sd *= self.stretch);
        Ok(prediction)
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        let Some(values) = self.inner.draw(points, rng)? else { return Ok(None) };
        let Prediction { mean, sd, .. } = self.inner.predict(points)?;
        Ok(Some(
            (0..values.len()).map(|i| mean[i] + self.shift * sd[i] + self.stretch * (values[i] - mean[i])).collect(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::{linspace, moments};
    use crate::numeric::normal;

    #[test]
    fn errors_from_another_normal_give_its_moments() {
        let errors = (0..2000).map(|i| 0.4 + 0.5 * normal::quantile((f64::from(i) + 0.5) / 2000.0));
        let (shift, stretch) = moments(errors.map(normal::cdf).collect(), &linspace(-3.0, 3.0, 100)).unwrap();
        assert!((shift - 0.4).abs() < 0.005 && (stretch - 0.5).abs() < 0.005, "{shift} {stretch}");
        assert_eq!(moments(vec![1.0; 5], &linspace(-3.0, 3.0, 100)), None);
    }
}
