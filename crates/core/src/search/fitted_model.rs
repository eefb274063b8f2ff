//! What an optimiser has learnt of one outcome: predictions, how far they can be trusted, and which inputs matter.

use calibo_base::{Error, Result};
use ndarray::{Array2, Axis, s};
use rand::seq::IndexedRandom;

use super::{Optimizer, fit::Fit, outcome::Outcome, proposal::CHUNK, validation::Validation, warp::Warp};
use crate::{
    numeric::{
        Points,
        summary::{mean, mean_and_sd},
    },
    problem::{Observations, Point},
    surrogate::{Posterior, Prediction},
};

/// How many candidates an input's importance is averaged over.
const IMPORTANCE_SAMPLE: usize = 500;
/// How many quantiles the mean and the SD of a warped prediction are taken from.
const QUANTILES: usize = 50;

/// An optimiser's model of one outcome, in that outcome's units. As a [`Posterior`], it predicts the points that
/// [`Space::domain`](crate::problem::Space::domain) encodes.
pub struct FittedModel<'a> {
    optimizer: &'a Optimizer,
    outcome: &'a Outcome,
    fit: Fit,
    validation: Option<Validation>,
}

impl Optimizer {
    /// The model of the outcome called `name`. There is none until two results differ.
    pub fn model(&self, name: &str) -> Result<Option<FittedModel<'_>>> {
        let index = self.outcome_index(name)?;
        let outcome = &self.outcomes[index];
        let is_given = self.given_prior(index).is_some();
        if !self.history.has_results(index) || !(is_given || self.history.varies(index)) {
            return Ok(None);
        }
        let fit = self.fit(index)?;
        // Each fold chooses its hyperparameters anew. Those of the whole fit would have seen the rows that it predicts.
        let refit = |rows: &Observations| self.refitted(index, &fit.model, rows)?.fit(rows);
        let whole = Some(&fit.model).filter(|_| self.adapts(index));
        let validation = if is_given { None } else { Validation::of(&fit.data, whole, refit, self.seed)? };
        Ok(Some(FittedModel { optimizer: self, outcome, fit, validation }))
    }

    /// Predicts a measurement of the first objective at each point. See [`FittedModel::predict_at`].
    pub fn predict(&self, points: &[Point]) -> Result<Prediction> {
        let too_early = || Error::input("there is nothing to predict from yet").hint("tell it two results that differ");
        self.model(&self.outcomes[0].name)?.ok_or_else(too_early)?.predict_at(points)
    }

    /// The first objective's mean at each point of the domain, on the model's scale.
    pub(super) fn means(&mut self) -> Result<Option<Vec<f64>>> {
        if self.given_prior(0).is_some() {
            return Ok(Some(self.planner()?.means()));
        }
        if !self.can_fit() {
            return Ok(None);
        }
        let fit = self.fit(0)?;
        Ok(Some(
            fit.posterior.predict(self.domain().points())?.mean.into_iter().map(|mean| fit.units.undo(mean)).collect(),
        ))
    }
}

impl FittedModel<'_> {
    /// The mean and the SD of a measurement at each point. The SDs are widened as [`Self::validation`] says.
    pub fn predict_at(&self, points: &[Point]) -> Result<Prediction> {
        self.predict(&Points::new(self.optimizer.space.encode_points(points)?))
    }

    /// The quantiles of a measurement, with a row for each point and a column for each level. With heavy tails they say
    /// more than the mean and the SD do. The levels 0.05 and 0.95 give a 90% interval.
    pub fn quantiles_at(&self, points: &[Point], levels: &[f64]) -> Result<Array2<f64>> {
        if let Some(level) = levels.iter().find(|&&level| !(level > 0.0 && level < 1.0)) {
            return Err(
                Error::input(format!("{level} is not the level of a quantile")).hint("give one between 0 and 1")
            );
        }
        self.quantiles(&Points::new(self.optimizer.space.encode_points(points)?), levels)
    }

    /// The measurements that lie so far from what the others predict that the model leaves them out.
    pub fn outliers(&self) -> Vec<(Point, f64)> {
        let index = self.optimizer.outcomes.iter().position(|outcome| std::ptr::eq(outcome, self.outcome));
        let measured =
            self.optimizer.history.measurements().filter_map(|(at, results)| Some((at, results.of(index?)?)));
        let loss = |value: f64| self.fit.units.sign() * self.outcome.modelled(value);
        let left_out = measured.filter(|&(at, value)| self.fit.outliers.contains(&(at, loss(value))));
        left_out.map(|(at, value)| (self.optimizer.space.point(at), value)).collect()
    }

    fn widened(&self, sd: f64) -> f64 {
        self.validation.as_ref().map_or(sd, |validation| validation.widened(sd))
    }

    /// Like [`Self::predict_at`], for the candidates with these indices.
    pub fn predict_candidates(&self, indices: &[usize]) -> Result<Prediction> {
        let mut all = Prediction::new(Vec::new(), Vec::new());
        for chunk in indices.chunks(CHUNK) {
            let Prediction { mean, sd, .. } =
                self.predict(&Points::new(self.optimizer.space.encode_candidates(chunk)))?;
            all.mean.extend(mean);
            all.sd.extend(sd);
        }
        Ok(all)
    }

    /// How well the model predicts measurements that it has not seen. There is none for a prior that was given, or for
    /// fewer than four designs.
    pub fn validation(&self) -> Option<&Validation> {
        self.validation.as_ref()
    }

    /// The measured design with the best prediction, among those that meet the requirements. Unlike the best single
    /// measurement, it owes little to luck.
    pub fn best_design(&self) -> Result<Option<Point>> {
        let designs: Vec<usize> = self.optimizer.eligible().into_iter().map(|(index, _)| index).collect();
        if designs.is_empty() {
            return Ok(None);
        }
        let middles = self.fit.posterior.predict(&Points::new(self.optimizer.space.encode_candidates(&designs)))?.mean;
        let losses = middles.into_iter().map(|middle| self.outcome.goal.loss(self.fit.units.undo(middle)));
        let best = designs.into_iter().zip(losses).min_by(|a, b| a.1.total_cmp(&b.1));
        Ok(best.map(|(index, _)| self.optimizer.space.point(index)))
    }

    /// Each input's share in the variation of the predicted mean over the space, largest first. These are Sobol's total
    /// effects by Jansen's (1999) estimator, scaled to sum to 1.
    pub fn importance(&self) -> Result<Vec<(String, f64)>> {
        let domain = self.optimizer.domain();
        let mut rng = self.optimizer.seed.child("importance").rng();
        let [base, other] = [(); 2].map(|()| {
            let rows = (0..IMPORTANCE_SAMPLE).filter_map(|_| domain.goals().choose(&mut rng).copied());
            domain.points().rows().select(Axis(0), &Vec::from_iter(rows))
        });
        let means = |x: Array2<f64>| self.fit.posterior.predict(&Points::new(x)).map(|prediction| prediction.mean);
        let before = means(base.clone())?;
        let mut effects = Vec::new();
        for (name, columns) in self.optimizer.space.input_columns() {
            let mut mixed = base.clone();
            mixed.slice_mut(s![.., columns.clone()]).assign(&other.slice(s![.., columns]));
            effects.push((name, mean(means(mixed)?.iter().zip(&before).map(|(a, b)| (a - b) * (a - b)))));
        }
        let total = effects.iter().map(|(_, effect)| effect).sum::<f64>().max(f64::MIN_POSITIVE);
        effects.iter_mut().for_each(|(_, effect)| *effect /= total);
        effects.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(effects)
    }
}

impl Posterior for FittedModel<'_> {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let units = self.fit.units;
        if units.warp != Warp::Identity {
            let levels = Vec::from_iter((0..QUANTILES).map(|step| (step as f64 + 0.5) / QUANTILES as f64));
            let quantiles = self.quantiles(points, &levels)?;
            let (mean, sd) = quantiles.outer_iter().map(|row| mean_and_sd(row.iter().copied())).unzip();
            return Ok(Prediction { mean, sd, latent_sd: None });
        }
        let mut prediction = self.fit.posterior.predict(points)?;
        prediction.mean.iter_mut().for_each(|mean| *mean = units.undo(*mean));
        prediction.sds().for_each(|sd| *sd = self.widened(*sd) * units.sd());
        if self.outcome.is_log {
            // The moments of a log-normal distribution.
            prediction.latent_sd = None;
            for (mean, sd) in prediction.mean.iter_mut().zip(&mut prediction.sd) {
                *mean = libm::exp(*mean + 0.5 * *sd * *sd);
                *sd = *mean * libm::expm1(*sd * *sd).sqrt();
            }
        }
        Ok(prediction)
    }

    fn is_gaussian(&self) -> bool {
        self.fit.units.warp == Warp::Identity && !self.outcome.is_log && self.fit.posterior.is_gaussian()
    }

    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        let (units, Prediction { mean, sd, .. }) = (self.fit.units, self.fit.posterior.predict(points)?);
        let levels = Vec::from_iter(levels.iter().map(|&level| if units.sign() < 0.0 { 1.0 - level } else { level }));
        let quantiles = self.fit.posterior.quantiles(points, &levels)?;
        Ok(Array2::from_shape_fn(quantiles.dim(), |at @ (point, _)| {
            let value = units.undo(mean[point] + (quantiles[at] - mean[point]) * self.widened(sd[point]) / sd[point]);
            if self.outcome.is_log { libm::exp(value) } else { value }
        }))
    }
}
