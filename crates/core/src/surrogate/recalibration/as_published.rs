//! Recalibration as the authors' code does it, which is what gives their printed rows. It is for reproducing those,
//! and not a method to use: the moments are not divided by the total mass, so σ grows with |μ|.

use std::{
    sync::Arc,
    sync::{Mutex, PoisonError},
};

use calibo_base::{
    Result,
    component::{Component, Registry, Selected},
    settings::within,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::map;
use crate::{
    numeric::{Points, Rng, Seed, summary::linspace},
    problem::Observations,
    surrogate::{Conventions, FitSeeds, Posterior, Prediction, Spread, Surrogate, wrapper::wrap},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::surrogate) struct RecalibratedAsPublished {
    surrogate: Value,
    /// As for `recalibrated`.
    folds: usize,
    points: usize,
    reach: f64,
    /// Whether the pick uses the last fold's model in place of the one fitted on all rows.
    picks_with_last_fold: bool,
    /// Held-out quantiles this close make one knot of the map. scikit-learn's isotonic fit has 1e-15.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    knot_width: Option<f64>,
    /// Whether the fit before the first pick is scored with its own map, on the last fold's model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    maps_first_record: bool,
}

impl Component for RecalibratedAsPublished {
    const NAME: &'static str = "recalibrated-as-published";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("knot_width", self.knot_width.unwrap_or(0.0), 0.0..=1.0)?;
        map::check(self.folds, self.points, self.reach)
    }
}

impl RecalibratedAsPublished {
    pub fn select(self, registry: &Registry<dyn Surrogate>) -> Result<Selected<dyn Surrogate>> {
        wrap(&self, &self.surrogate, registry, |inner| Recalibrator {
            inner,
            folds: self.folds,
            grid: linspace(-self.reach, self.reach, self.points),
            picks_with_last_fold: self.picks_with_last_fold,
            knot_width: self.knot_width.unwrap_or(0.0),
            maps_first_record: self.maps_first_record,
            latest: Mutex::default(),
        })
    }
}

struct Recalibrator {
    inner: Box<dyn Surrogate>,
    folds: usize,
    grid: Vec<f64>,
    picks_with_last_fold: bool,
    knot_width: f64,
    maps_first_record: bool,
    /// The latest map, with the seed and the data that it came from. The next step would otherwise make it again.
    latest: Mutex<Option<(Seed, Observations, Option<Moments>)>>,
}

/// The sums of w, w·z and w·z² over the masses w of a recalibrated CDF, each at the right edge z of its cell.
#[derive(Debug, Clone, Copy)]
struct Moments([f64; 3]);

impl Moments {
    /// `None` if no mass falls on `grid`. The authors' code would then give μ = σ = 0, which cannot be scored.
    fn of(quantiles: Vec<f64>, knot_width: f64, grid: &[f64]) -> Option<Self> {
        let cdf = map::recalibrated_cdf(quantiles, f64::lt, knot_width, grid)?;
        let masses = || cdf.windows(2).map(|pair| pair[1] - pair[0]).zip(&grid[1..]);
        let sums = [0, 1, 2].map(|power| masses().map(|(mass, &z)| mass * [1.0, z, z * z][power]).sum());
        (sums[0] > 0.0).then_some(Self(sums))
    }

    fn apply(self, means: &mut [f64], sds: &mut [f64]) {
        let Self([mass, first, second]) = self;
        for (mean, sd) in means.iter_mut().zip(sds) {
            let moved = mass * *mean + first * *sd;
            let square = mass * *mean * *mean + 2.0 * first * *mean * *sd + second * *sd * *sd;
            (*mean, *sd) = (moved, (square - moved * moved).sqrt().max(f64::MIN_POSITIVE));
        }
    }
}

impl Recalibrator {
    /// Fits all of `data`, and then each fold. A model that can go on training does so from fold to fold.
    fn cross_validate(&self, data: &Observations, seeds: FitSeeds) -> Result<Fitted> {
        let whole: Arc<dyn Posterior> = self.inner.fit(data, seeds)?.into();
        let rows = data.count();
        let folds = self.folds.min(rows);
        let start = |fold: usize| fold * (rows / folds) + fold.min(rows % folds);
        let mut quantiles = Vec::new();
        let mut last_fold = whole.clone();
        for fold in (0..folds).filter(|_| rows > 1) {
            let (held, kept): (Vec<usize>, Vec<usize>) =
                (0..rows).partition(|row| (start(fold)..start(fold + 1)).contains(row));
            let kept = data.select(&kept);
            let continued = last_fold.trained_on(&kept, seeds.part(fold));
            last_fold = continued.unwrap_or_else(|| self.inner.fit(&kept, seeds.part(fold)))?.into();
            quantiles.extend(map::quantiles(&*last_fold, &data.select(&held))?);
        }
        let map = Moments::of(quantiles, self.knot_width, &self.grid);
        let picking = if self.picks_with_last_fold { last_fold.clone() } else { whole.clone() };
        Ok(match self.maps_first_record && seeds.previous().is_none() {
            true => Fitted { scored: last_fold, scored_map: map, picking, map },
            false => Fitted { scored: whole, scored_map: None, picking, map },
        })
    }

    /// The map that was made before the last row was picked. The first fit of a run has none.
    fn earlier_map(&self, data: &Observations, seeds: FitSeeds) -> Result<Option<Moments>> {
        let Some(seeds) = seeds.previous().filter(|_| data.count() > 1) else { return Ok(None) };
        let earlier = data.select(&Vec::from_iter(0..data.count() - 1));
        let latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner).take();
        match latest {
            Some((seed, data, map))
                if (seed, data.y(), data.x().rows()) == (seeds.step, earlier.y(), earlier.x().rows()) =>
            {
                Ok(map)
            }
            _ => Ok(self.cross_validate(&earlier, seeds)?.map),
        }
    }
}

impl Surrogate for Recalibrator {
    fn check_size(&self, observations: usize) -> Result<()> {
        self.inner.check_size(observations)
    }

    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let earlier_map = self.earlier_map(data, seeds)?;
        let mut fitted = self.cross_validate(data, seeds)?;
        fitted.scored_map = fitted.scored_map.or(earlier_map);
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some((seeds.step, data.clone(), fitted.map));
        Ok(Box::new(fitted))
    }

    fn conventions(&self) -> Conventions {
        self.inner.conventions()
    }
}

/// Predictions come from the first two fields, and picks from the other two.
struct Fitted {
    scored: Arc<dyn Posterior>,
    scored_map: Option<Moments>,
    picking: Arc<dyn Posterior>,
    map: Option<Moments>,
}

impl Posterior for Fitted {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let Prediction { mut mean, mut sd, .. } = self.scored.predict(points)?;
        self.scored_map.inspect(|map| map.apply(&mut mean, &mut sd));
        Ok(Prediction { mean, sd, latent_sd: None })
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        self.picking.draw(points, rng)
    }

    fn mean_and_spread(&self, points: &Points, spread: Spread) -> Result<[Vec<f64>; 2]> {
        let [mut mean, mut sd] = self.picking.mean_and_spread(points, spread)?;
        self.map.inspect(|map| map.apply(&mut mean, &mut sd));
        Ok([mean, sd])
    }

    fn sampled_model(&self) -> Option<&dyn Posterior> {
        self.picking.sampled_model().or(Some(&*self.picking))
    }
}
