//! Which model an optimiser fits to each outcome.

use std::collections::HashSet;

use calibo_base::{Error, Result, component::Component, settings};

use super::{
    Optimizer,
    fit::{Fit, Model, Sample},
    outliers::{Robust, sentinel},
    tuning::{Latest, Tuning},
    warp::Warp,
};
use crate::{
    numeric::summary::max,
    problem::{Goal, Observations},
    protocol::Protocol,
    surrogate::{
        Gp,
        gp::{Hyperparameters, adaptive},
    },
};

/// The most results that the optimiser's own model sees, and that any other does. The time grows with their cube.
const MOST_ADAPTED: usize = 1000;
const MOST_PLAIN: usize = 5000;
/// The most further results that are looked through for what those leave unknown.
const MOST_SCREENED: usize = 20_000;
/// The most results that a fold's hyperparameters are fitted to.
const MOST_REFITTED: usize = 200;

impl Optimizer {
    /// Whether this outcome has the optimiser's own model, rather than a plain GP, a given prior or another surrogate.
    pub(super) fn adapts(&self, outcome: usize) -> bool {
        let has_other = self.surrogate.is_some() && outcome < self.objectives;
        !(has_other || self.gp.is_some() || self.uses_rule() || self.given_prior(outcome).is_some())
    }

    pub(super) fn most_measurements(&self, outcome: usize) -> usize {
        if self.adapts(outcome) { MOST_ADAPTED } else { MOST_PLAIN }
    }

    pub(super) fn plain_gp(&self) -> Result<Gp> {
        self.gp.clone().map_or_else(|| settings::parse(&Protocol::Sound.settings(Gp::NAME)), Ok)
    }

    /// Each candidate that has a result for an outcome, with that result, or its logarithm if that is modelled.
    pub(super) fn results(&self, outcome: usize) -> Vec<(usize, f64)> {
        self.history.results(outcome).map(|(index, value)| (index, self.outcomes[outcome].modelled(value))).collect()
    }

    pub(super) fn sample(&self, outcome: usize) -> Sample<'_> {
        let sample = Sample::new(&self.space, &self.results(outcome), self.outcomes[outcome].goal);
        Sample { is_objective: outcome < self.objectives, has_known_noise: outcome == 0, ..sample }
    }

    /// The model of an outcome that has results.
    pub(super) fn fit(&self, outcome: usize) -> Result<Fit> {
        let sample = self.sample(outcome);
        if self.adapts(outcome) {
            return self.adapted(&sample, &self.outcomes[outcome].tuned);
        }
        let sample = sample.thinned(self.most_measurements(outcome), self.seed);
        let (prior, other) = (self.given_prior(outcome), self.surrogate.as_ref().filter(|_| outcome < self.objectives));
        let units = if prior.is_some() { sample.own_units() } else { sample.units(Warp::Identity) };
        let data = sample.observations(units)?;
        let model = match (prior, other) {
            (Some(prior), _) => Model::Gp(Hyperparameters { mean: units.apply(prior.mean), ..prior.clone() }),
            (None, Some(surrogate)) => Model::Other(surrogate.clone(), self.seed),
            (None, None) => Model::Gp(self.plain_hyperparameters(outcome, &data)?),
        };
        Fit::new(model, data, units)
    }

    fn plain_hyperparameters(&self, outcome: usize, data: &Observations) -> Result<Hyperparameters> {
        let fitted = &self.outcomes[outcome].fitted;
        let hyper = fitted.get().cloned().map_or_else(|| self.plain_gp()?.hyperparameters(data), Ok)?;
        Ok(fitted.get_or_init(|| hyper).clone())
    }

    /// The model of an outcome that must meet a requirement. It is a GP, whatever the objectives have.
    pub(super) fn requirement_fit(&self, outcome: usize) -> Result<Fit> {
        if self.adapts(outcome) {
            self.fit(outcome)
        } else {
            self.gp_fit(&self.results(outcome), &self.outcomes[outcome].tuned)
        }
    }

    /// A GP's fit to any results, without the known noise, which belongs to the first objective.
    pub(super) fn gp_fit(&self, results: &[(usize, f64)], latest: &Latest) -> Result<Fit> {
        self.adapted(&Sample::new(&self.space, results, Goal::Minimize), latest)
    }

    /// Of too many results, the best, a random share, and then those that these tell least about.
    fn informative<'a>(&self, sample: Sample<'a>, Tuning { units, hyper, .. }: &Tuning) -> Result<Sample<'a>> {
        if sample.losses.len() <= MOST_ADAPTED {
            return Ok(sample);
        }
        let mut kept = sample.thinned(MOST_ADAPTED - MOST_ADAPTED / 10, self.seed);
        let known =
            HashSet::<(usize, u64)>::from_iter(kept.losses.iter().map(|(index, loss)| (*index, loss.to_bits())));
        let rest = sample.losses.iter().filter(|(index, loss)| !known.contains(&(*index, loss.to_bits())));
        let rest = sample.with(rest.copied().collect()).evenly(MOST_SCREENED);
        if !rest.losses.is_empty() {
            let posterior = Model::Gp(hyper.clone()).fit(&kept.observations(*units)?)?;
            let mut by_sd =
                Vec::from_iter(posterior.predict(rest.observations(*units)?.x())?.sd.into_iter().zip(rest.losses));
            by_sd.sort_by(|a, b| b.0.total_cmp(&a.0));
            kept.losses.extend(by_sd.into_iter().take(MOST_ADAPTED / 10).map(|(_, result)| result));
        }
        Ok(kept)
    }

    fn adapted(&self, sample: &Sample, latest: &Latest) -> Result<Fit> {
        let code = sentinel(&sample.values()).filter(|_| sample.may_warp());
        let (mut left_out, sound): (Vec<_>, _) = sample.losses.iter().partition(|(_, loss)| Some(*loss) == code);
        let sample = sample.with(sound);
        let tuning = latest.tuning(&sample)?;
        let sample = self.informative(sample, &tuning)?;
        let Tuning { mut units, hyper, limit } = tuning;
        let Robust { posterior, kept, outliers } = Robust::new(&hyper, &sample.observations(units)?, limit)?;
        units.warp = units.warp.up_to(max(sample.without(&outliers).values()));
        left_out.extend(outliers.into_iter().map(|row| sample.losses[row]));
        Ok(Fit { model: Model::Gp(hyper), units, data: kept, posterior: Box::new(posterior), outliers: left_out })
    }

    /// A model like `model`, which has seen nothing but `rows`.
    pub(super) fn refitted(&self, outcome: usize, model: &Model, rows: &Observations) -> Result<Model> {
        Ok(match model {
            Model::Gp(hyper) if self.adapts(outcome) => {
                let (typical, count) = (adaptive::typical(rows.x().dim()), rows.count().min(MOST_REFITTED));
                let rows = rows.select(&Vec::from_iter((0..count).map(|step| step * rows.count() / count)));
                Model::Gp(adaptive::most_probable(
                    &rows,
                    &typical,
                    &Hyperparameters { kernel: hyper.kernel, ..typical.clone() },
                ))
            }
            Model::Gp(_) => Model::Gp(self.plain_gp()?.hyperparameters(rows)?),
            other => other.clone(),
        })
    }

    /// The prior of the first objective's plain GP, in that objective's units.
    pub(super) fn fitted_prior(&self) -> Result<Hyperparameters> {
        if self.surrogate.is_some() {
            return Err(Error::input(format!("`{}` needs the GP", self.method_name())));
        }
        let sample = self.sample(0).thinned(self.most_measurements(0), self.seed);
        let units = sample.units(Warp::Identity);
        Ok(units.undo_prior(self.plain_hyperparameters(0, &sample.observations(units)?)?))
    }
}
