//! Online recalibration: a surrogate's quantile levels, moved by how its forecasts of the earlier picks turned out.

use std::sync::{Arc, Mutex, PoisonError};

use calibo_base::Result;
use ndarray::Array2;

use crate::{
    numeric::{Points, Rng, normal},
    problem::Observations,
    surrogate::{FitSeeds, Posterior, Prediction, Predictive, Surrogate},
};

/// A level of 0 or 1 would give an infinite quantile.
const LEAST_LEVEL: f64 = 1e-6;

/// A rule that says which of a model's quantiles to report for each level.
pub trait Recalibrator: Send + Sync {
    /// The level to read in place of each of `levels`. For each pick so far, in order, `pit` holds the probability that
    /// the model gave to a value at most the one then observed.
    fn levels(&self, levels: &[f64], pit: &[f64]) -> Result<Vec<f64>>;
}

/// A surrogate under a [`Recalibrator`].
pub struct Online {
    inner: Box<dyn Surrogate>,
    rule: Arc<dyn Recalibrator>,
    /// The latest fit. A run's next step builds on it, and so fits the inner model only once.
    latest: Mutex<Option<(Observations, FitSeeds, Fitted)>>,
}

#[derive(Clone)]
struct Fitted {
    inner: Arc<dyn Posterior>,
    pit: Vec<f64>,
    /// The z to read in place of each z.
    map: Predictive,
}

impl Online {
    /// Recalibrates `inner` by `rule`.
    pub fn new(inner: Box<dyn Surrogate>, rule: Arc<dyn Recalibrator>) -> Self {
        Self { inner, rule, latest: Mutex::default() }
    }

    /// Each step of a run adds one row, so the fit of an earlier step is that to the rows before it.
    fn forecasts(
        &self,
        data: &Observations,
        seeds: FitSeeds,
        latest: Option<(Observations, FitSeeds, Fitted)>,
    ) -> Result<Vec<f64>> {
        let (mut pit, mut seeds) = (Vec::new(), seeds);
        for row in (1..data.count()).rev() {
            let Some(earlier) = seeds.previous() else { break };
            let (before, pick) = (data.select(&Vec::from_iter(0..row)), data.select(&[row]));
            let forecast = |model: &dyn Posterior| {
                Predictive::at(model, pick.x()).map(|at| normal::cdf(at[0].normal_score(pick.y()[0])))
            };
            let is_that_fit = |(rows, own, _): &&(Observations, FitSeeds, Fitted)| {
                own.step == earlier.step && rows.y() == before.y() && rows.x().rows() == before.x().rows()
            };
            if let Some((_, _, fitted)) = latest.as_ref().filter(is_that_fit) {
                pit.push(forecast(&*fitted.inner)?);
                pit.extend(fitted.pit.iter().rev());
                break;
            }
            pit.push(forecast(&*self.inner.fit(&before, earlier)?)?);
            seeds = earlier;
        }
        pit.reverse();
        Ok(pit)
    }
}

impl Surrogate for Online {
    fn check_size(&self, observations: usize) -> Result<()> {
        self.inner.check_size(observations)
    }

    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let pit = self.forecasts(data, seeds, latest.take())?;
        // Levels that cross are put in order (Chernozhukov et al. 2010).
        let mut moved = self.rule.levels(&Predictive::levels(), &pit)?;
        moved.sort_by(f64::total_cmp);
        let map = Predictive::new(|index| normal::quantile(moved[index].clamp(LEAST_LEVEL, 1.0 - LEAST_LEVEL)));
        let fitted = Fitted { inner: self.inner.fit(data, seeds)?.into(), pit, map };
        *latest = Some((data.clone(), seeds, fitted.clone()));
        Ok(Box::new(fitted))
    }
}

impl Posterior for Fitted {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        Ok(Predictive::moments(&Predictive::at(self, points)?))
    }

    fn is_gaussian(&self) -> bool {
        false
    }

    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        let moved = |&level: &f64| normal::cdf(self.map.value(normal::quantile(level)));
        let levels = levels.iter().map(moved).map(|level| level.clamp(LEAST_LEVEL, 1.0 - LEAST_LEVEL));
        self.inner.quantiles(points, &Vec::from_iter(levels))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        let Some(values) = self.inner.draw(points, rng)? else { return Ok(None) };
        let moved = |(at, value): (&Predictive, f64)| at.value(self.map.value(at.normal_score(value)));
        Ok(Some(Predictive::at(&*self.inner, points)?.iter().zip(values).map(moved).collect()))
    }
}
