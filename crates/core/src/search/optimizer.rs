//! The optimiser: it proposes experiments, and learns from their results.

use std::sync::{Arc, OnceLock};

use calibo_base::{Error, Result, settings};
use ndarray::{ArrayView2, Axis, concatenate};
use rand::seq::SliceRandom;

use super::{
    choice::Chooser,
    design::space_filling,
    fit::{Model, Training},
    rule_search::{RuleSearch, best_goal, fitted_prior},
};
use crate::{
    acquisition::{
        Acquisition, AcquisitionContext, ExpectedImprovement,
        planning::{Capabilities, Rule, TruVar},
    },
    numeric::{Points, Seed},
    problem::{Domain, Goal, Point, ProblemFeature, Space},
    surrogate::{Gp, Posterior, Prediction, Surrogate, gp::Hyperparameters, sound_settings},
};

/// The time of a fit grows with the cube of the number of measurements.
const MAX_MEASUREMENTS: usize = 1000;

/// Proposes experiments with [`ask`](Self::ask), and learns from their results with [`tell`](Self::tell).
///
/// By default it fits a GP, and chooses by expected improvement, or by TruVaR for a threshold or several fidelities.
/// Until two results differ, it spreads its proposals over the space.
pub struct Optimizer {
    space: Space,
    goal: Goal,
    seed: Seed,
    method: Method,
    gp: Gp,
    /// If there is one, it takes the GP's place.
    surrogate: Option<Box<dyn Surrogate>>,
    /// Candidates are named by their index in the space.
    results: Vec<(usize, f64)>,
    pending: Vec<usize>,
    failed: Vec<usize>,
    available: Vec<bool>,
    repeats: bool,
    chooser: Chooser,
    /// Under a prior that was given, this follows every result. Otherwise a rule builds it anew after each fit.
    search: Option<RuleSearch>,
    is_prior_given: bool,
    /// The GP's hyperparameters, until the next result comes in.
    fitted: OnceLock<Hyperparameters>,
}

/// How an optimiser chooses.
#[derive(Clone)]
#[non_exhaustive]
pub enum Method {
    /// An acquisition, which works with any surrogate, and the name that messages call it by.
    Acquisition(&'static str, Arc<dyn Acquisition>),
    /// A rule, which needs the GP.
    Rule(Arc<dyn Rule>),
}

impl Optimizer {
    /// Seeks `goal` in `space`. The same seed and the same results give the same proposals.
    pub fn new(space: Space, goal: Goal, seed: Seed) -> Result<Self> {
        let domain = space.domain();
        let method = match goal.threshold().is_some() || domain.goals().len() < domain.points().count() {
            true => Method::Rule(Arc::new(TruVar::default())),
            false => Method::Acquisition("ei", Arc::new(ExpectedImprovement::default())),
        };
        Ok(Self {
            available: vec![true; domain.actions().len()],
            space,
            goal,
            seed,
            method,
            gp: settings::parse(&sound_settings("gp"))?,
            surrogate: None,
            results: Vec::new(),
            pending: Vec::new(),
            failed: Vec::new(),
            repeats: false,
            chooser: Chooser::new(seed),
            search: None,
            is_prior_given: false,
            fitted: OnceLock::new(),
        })
    }

    /// Chooses by `method`.
    pub fn with_method(self, method: Method) -> Self {
        Self { method, fitted: OnceLock::new(), ..self }
    }

    /// Fits this surrogate instead of the GP. It sees the objective standardised, and lower values are better.
    pub fn with_surrogate(self, surrogate: Box<dyn Surrogate>) -> Self {
        Self { surrogate: Some(surrogate), ..self }
    }

    /// Fits the GP with these settings.
    pub fn with_gp(self, gp: Gp) -> Self {
        Self { gp, surrogate: None, fitted: OnceLock::new(), ..self }
    }

    /// Keeps the GP to a known prior, in the objective's units, until [`refit`](Self::refit) is called.
    pub fn with_prior(self, prior: Hyperparameters) -> Result<Self> {
        Ok(Self { search: Some(self.replayed(prior, &self.results)?), is_prior_given: true, ..self })
    }

    /// Lets a candidate be proposed again, as noisy measurements may need.
    pub fn with_repeats(mut self, repeats: bool) -> Self {
        self.search.iter_mut().for_each(|search| search.repeats = repeats);
        Self { repeats, ..self }
    }

    /// Proposes up to `count` experiments, which are then pending. There are fewer once no candidate is worth trying.
    pub fn ask(&mut self, count: usize) -> Result<Vec<Point>> {
        self.check()?;
        Ok(self.propose(count)?.into_iter().map(|index| self.space.point(index)).collect())
    }

    /// Takes the result of an experiment. It need not be one that the optimiser proposed.
    pub fn tell(&mut self, point: &Point, result: f64) -> Result<()> {
        if !result.is_finite() {
            return Err(
                Error::input(format!("the result {result} is not a finite number")).hint("report it with `fail`")
            );
        }
        let index = self.finish(point)?;
        self.results.push((index, result));
        self.available[index] &= self.repeats;
        self.fitted = OnceLock::new();
        self.search.take_if(|_| !self.is_prior_given);
        self.search.iter_mut().try_for_each(|search| search.record(index, result))
    }

    /// Notes that an experiment gave no result. It is not proposed again.
    pub fn fail(&mut self, point: &Point) -> Result<()> {
        let index = self.finish(point)?;
        self.failed.push(index);
        self.exclude(&Point::at(index))
    }

    /// Notes that an experiment is under way, although the optimiser did not propose it.
    pub fn begin(&mut self, point: &Point) -> Result<()> {
        let index = self.locate(point)?;
        self.start(&[index]);
        Ok(())
    }

    /// Rules a candidate out.
    pub fn exclude(&mut self, point: &Point) -> Result<()> {
        let index = self.locate(point)?;
        self.available[index] = false;
        self.search.iter_mut().try_for_each(|search| search.forbid(index))
    }

    /// Replaces a prior that was given by one that is fitted to the results so far.
    pub fn refit(&mut self) -> Result<()> {
        self.search.iter_mut().filter(|_| self.is_prior_given).try_for_each(|search| search.refit(&self.gp))
    }

    /// Predicts a measurement at each point, in the objective's units.
    pub fn predict(&self, points: &[Point]) -> Result<Prediction> {
        let too_early = || Error::input("there is nothing to predict from yet").hint("tell it two results that differ");
        let posterior = self.posterior()?.ok_or_else(too_early)?;
        let rows = points.iter().map(|point| self.space.encode(point)).collect::<Result<Vec<_>>>()?;
        match concatenate(Axis(0), &rows.iter().map(|row| row.view()).collect::<Vec<ArrayView2<f64>>>()) {
            Ok(x) => posterior.predict(&Points::new(x)),
            Err(_) => Ok(Prediction::new(Vec::new(), Vec::new())),
        }
    }

    /// The fitted model, in the objective's units, over the points as [`Space::domain`] encodes them. There is none
    /// until two results differ.
    pub fn posterior(&self) -> Result<Option<Box<dyn Posterior>>> {
        if self.results.is_empty() || !self.can_learn() {
            return Ok(None);
        }
        let training = self.training();
        training.fit_in_units(&self.model(&training)?).map(Some)
    }

    /// What a user should know of how the next proposals are made.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let capabilities = self.capabilities();
        if self.domain().has_costs() && !capabilities.has(ProblemFeature::Costs) {
            notes.push(format!("`{}` does not support costs, so it ignores them.", capabilities.name()));
        }
        if !self.can_learn() {
            notes.push("No two measurements differ yet, so the picks fill the space.".into());
        } else if self.results.len() > MAX_MEASUREMENTS && !self.is_prior_given {
            notes.push(format!(
                "The model sees {MAX_MEASUREMENTS} of the {} measurements: half nearest the goal, and half at random.",
                self.results.len()
            ));
        }
        notes
    }

    /// The space that it searches, with any points that it has been told of since.
    pub fn space(&self) -> &Space {
        &self.space
    }

    fn domain(&self) -> &Domain {
        self.space.domain()
    }

    fn capabilities(&self) -> Capabilities {
        match &self.method {
            Method::Acquisition(name, own) => {
                Capabilities::new(name, &[ProblemFeature::Optimum], own.scores_log_gains())
            }
            Method::Rule(rule) => rule.abilities(),
        }
    }

    /// Refuses a method that does not suit the problem or the surrogate.
    pub(super) fn check(&self) -> Result<()> {
        self.capabilities().check(&self.domain().features(self.goal))?;
        if self.uses_rule() && self.surrogate.is_some() {
            let error = Error::input(format!("`{}` needs the GP", self.capabilities().name()));
            return Err(error.hint("with another surrogate, choose an acquisition such as ei, ucb or ts"));
        }
        Ok(())
    }

    fn locate(&mut self, point: &Point) -> Result<usize> {
        let index = self.space.locate(point)?;
        if index == self.available.len() {
            self.available.push(false);
            let prior = self.search.take().filter(|_| self.is_prior_given).map(|search| search.prior());
            self.search = prior.map(|prior| self.replayed(prior, &self.results)).transpose()?;
        }
        Ok(index)
    }

    fn start(&mut self, indices: &[usize]) {
        self.pending.extend(indices);
        indices.iter().for_each(|&index| self.available[index] &= self.repeats);
    }

    fn finish(&mut self, point: &Point) -> Result<usize> {
        let index = self.locate(point)?;
        if let Some(position) = self.pending.iter().position(|&other| other == index) {
            self.pending.remove(position);
        }
        Ok(index)
    }

    fn can_learn(&self) -> bool {
        // With a known prior, a rule needs no result, and an acquisition needs only one to improve on.
        let needs_no_fit = self.is_prior_given && self.surrogate.is_none();
        (needs_no_fit && (self.uses_rule() || !self.results.is_empty()))
            || self.results.iter().any(|(_, value)| *value != self.results[0].1)
    }

    fn uses_rule(&self) -> bool {
        matches!(self.method, Method::Rule(_))
    }

    /// The results that the model is fitted to. Of too many, it takes the half nearest the goal and a random half.
    fn fitted_results(&self) -> Vec<(usize, f64)> {
        let mut results = self.results.clone();
        if results.len() > MAX_MEASUREMENTS && !self.is_prior_given {
            let distance =
                |value: f64| self.goal.threshold().map_or(-self.goal.sign() * value, |at| (value - at).abs());
            results.sort_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
            results[MAX_MEASUREMENTS / 2..].shuffle(&mut self.seed.child("measurements").rng());
            results.truncate(MAX_MEASUREMENTS);
        }
        results
    }

    /// Rules maximise and acquisitions minimise. Either way, minimising f and maximising −f agree to the last bit.
    fn training(&self) -> Training<'_> {
        let sign = if self.uses_rule() { self.goal.sign() } else { -self.goal.sign() };
        let is_standardised = self.surrogate.is_some() || !(self.is_prior_given || self.uses_rule());
        Training::new(self.domain(), &self.fitted_results(), sign, is_standardised)
    }

    fn model(&self, training: &Training) -> Result<Model<'_>> {
        if let Some(surrogate) = &self.surrogate {
            return Ok(Model::Other(&**surrogate, self.seed));
        }
        if let Some(prior) = self.search.as_ref().filter(|_| self.is_prior_given).map(RuleSearch::prior) {
            return Ok(Model::Gp(Hyperparameters { mean: training.sign * prior.mean, ..prior }));
        }
        if let Some(prior) = self.fitted.get() {
            return Ok(Model::Gp(prior.clone()));
        }
        let data = training.observations()?;
        let prior = if self.uses_rule() { fitted_prior(&self.gp, &data) } else { self.gp.hyperparameters(&data) }?;
        Ok(Model::Gp(self.fitted.get_or_init(|| prior).clone()))
    }

    /// A search under `prior` that has seen `results`.
    fn replayed(&self, prior: Hyperparameters, results: &[(usize, f64)]) -> Result<RuleSearch> {
        let mut search = RuleSearch::new(self.domain(), self.goal, prior, self.seed)?;
        search.repeats = self.repeats;
        let mut closed = (0..self.available.len()).filter(|&index| !self.available[index]);
        closed.try_for_each(|index| search.forbid(index))?;
        results.iter().try_for_each(|&(index, result)| search.record(index, result))?;
        Ok(search)
    }

    /// `ask`, by index and without its checks.
    pub(super) fn propose(&mut self, count: usize) -> Result<Vec<usize>> {
        let picks = match self.method.clone() {
            _ if !self.can_learn() => self.fill_space(count),
            Method::Acquisition(_, acquisition) => self.propose_by_acquisition(&*acquisition, count)?,
            Method::Rule(rule) => return self.propose_by_rule(&*rule, count),
        };
        self.start(&picks);
        Ok(picks)
    }

    fn fill_space(&self, count: usize) -> Vec<usize> {
        let mut taken: Vec<usize> = self.results.iter().map(|(index, _)| *index).collect();
        taken.extend(self.pending.iter().chain(&self.failed));
        taken.sort_unstable();
        taken.truncate(MAX_MEASUREMENTS);
        let open = (0..self.available.len()).filter(|&index| self.available[index]).collect();
        space_filling(self.domain().action_points().rows(), open, &taken, count, &mut self.seed.child("start").rng())
    }

    pub(super) fn propose_by_rule(&mut self, rule: &dyn Rule, count: usize) -> Result<Vec<usize>> {
        if self.search.is_none()
            && let Model::Gp(prior) = self.model(&self.training())?
        {
            let prior = Hyperparameters { mean: self.goal.sign() * prior.mean, ..prior };
            self.search = Some(self.replayed(prior, &self.fitted_results())?);
        }
        let Some(search) = &mut self.search else { return Ok(Vec::new()) };
        for &index in &self.pending {
            if !search.is_pending(index) {
                search.begin(rule, index)?;
            }
        }
        let picks: Vec<usize> =
            std::iter::from_fn(|| search.propose(rule).transpose()).take(count).collect::<Result<_>>()?;
        self.start(&picks);
        Ok(picks)
    }

    /// The model is fitted again after each pick, with a guess at that pick's result.
    fn propose_by_acquisition(&mut self, acquisition: &dyn Acquisition, count: usize) -> Result<Vec<usize>> {
        let mut training = self.training();
        let model = self.model(&training)?;
        let candidates = self.domain().action_points();
        let last_point = self.results.last().map(|&(index, _)| self.domain().actions()[index].point);
        let costs = (self.domain().has_costs() && acquisition.scores_log_gains()).then(|| {
            Vec::from_iter(self.domain().actions().iter().map(|&action| self.domain().cost(action, last_point)))
        });
        let mut chooser = self.chooser.clone();
        let mut available = self.available.clone();
        let mut posterior = training.fit(&model)?;
        let mut awaited: Vec<usize> = self.pending.iter().copied().take(MAX_MEASUREMENTS).collect();
        let mut picks = Vec::new();
        while picks.len() < count {
            if !awaited.is_empty() {
                training.guess(&awaited, &*posterior)?;
                posterior = training.fit(&model)?;
            }
            let context = AcquisitionContext::new(&*posterior, model.conventions(), &candidates, training.best());
            let Some(pick) = chooser.pick(acquisition, &context, &available, costs.as_deref())? else { break };
            // Candidates with the same inputs are replicates, which no one asked to have in one batch.
            let x = candidates.rows();
            available.iter_mut().zip(x.outer_iter()).for_each(|(available, row)| *available &= row != x.row(pick));
            picks.push(pick);
            awaited = vec![pick];
        }
        self.chooser = chooser;
        Ok(picks)
    }

    /// The domain's point with the best mean, and its points that are classed as above the threshold.
    pub(super) fn answer(&self) -> Result<(usize, Vec<usize>)> {
        if let Some(search) = self.search.as_ref().filter(|_| self.is_prior_given && self.surrogate.is_none()) {
            return Ok((search.recommendation(), search.above()));
        }
        let Some(posterior) = self.posterior()? else { return Ok((self.domain().goals()[0], Vec::new())) };
        let means = posterior.predict(self.domain().points())?.mean;
        let is_above = |point: &usize| self.goal.threshold().is_some_and(|threshold| means[*point] > threshold);
        let above = self.domain().goals().iter().copied().filter(is_above).collect();
        Ok((best_goal(self.domain(), &Vec::from_iter(means.iter().map(|mean| self.goal.sign() * mean))), above))
    }
}
