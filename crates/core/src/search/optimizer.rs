//! The optimiser: what it seeks, and what it has been told.

use std::sync::{Arc, OnceLock};

use calibo_base::{Error, Result, settings};

use super::{
    fit::{Fit, Model, Units, observations},
    hypervolume::{MAX_OBJECTIVES, front},
    outcome::{MAX_MEASUREMENTS, Objective, Outcome},
    rule_search::RuleSearch,
};
use crate::{
    acquisition::{
        Acquisition,
        planning::{Capabilities, Rule, TruVar},
    },
    numeric::Seed,
    problem::{Domain, Goal, Observations, Point, ProblemFeature, Requirement, Space},
    surrogate::{Gp, Surrogate, gp::Hyperparameters, sound_settings},
};

/// Proposes experiments with [`ask`](Self::ask), and learns from their results with [`tell`](Self::tell).
///
/// By default it fits a GP to each outcome. It chooses by expected improvement, or for a threshold by the straddle rule.
/// With fidelities, or with a threshold and costs or known noise, it chooses by TruVaR. Until it has results to learn
/// from, it spreads its proposals over the space.
pub struct Optimizer {
    pub(super) space: Space,
    pub(super) seed: Seed,
    /// The objectives, and after them the other outcomes that a requirement names.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) objectives: usize,
    /// Without one, the goal decides.
    pub(super) method: Option<Method>,
    pub(super) gp: Gp,
    /// If there is one, it takes the GP's place for the objectives.
    pub(super) surrogate: Option<Arc<dyn Surrogate>>,
    /// The candidate of each experiment that gave results. Candidates are named by their index in the space.
    pub(super) measured: Vec<usize>,
    pub(super) pending: Vec<usize>,
    pub(super) failed: Vec<usize>,
    pub(super) available: Vec<bool>,
    pub(super) repeats: bool,
    start: usize,
    /// Under a prior that was given, this follows every result. Otherwise a rule builds it anew after each fit.
    pub(super) search: Option<RuleSearch>,
    pub(super) is_prior_given: bool,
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
    /// Seeks `goal` in `space`, for one objective that is called `objective`. The same seed and the same results give the
    /// same proposals.
    pub fn new(space: Space, goal: Goal, seed: Seed) -> Result<Self> {
        Self::for_objectives(space, [Objective::new("objective", goal)], seed)
    }

    /// Like [`Self::new`], with named objectives. With several, it seeks their Pareto front.
    pub fn for_objectives(space: Space, objectives: impl IntoIterator<Item = Objective>, seed: Seed) -> Result<Self> {
        let outcomes = objectives.into_iter().map(Outcome::of).collect::<Result<Vec<_>>>()?;
        check_objectives(&outcomes)?;
        let domain = space.domain();
        let has_noise = domain.actions().iter().any(|action| action.noise_variance > 0.0);
        let needs_truvar =
            domain.has_fidelities() || (outcomes[0].goal.threshold().is_some() && (domain.has_costs() || has_noise));
        Ok(Self {
            seed,
            objectives: outcomes.len(),
            outcomes,
            method: needs_truvar.then(|| Method::Rule(Arc::new(TruVar::default()))),
            gp: settings::parse(&sound_settings("gp"))?,
            surrogate: None,
            measured: Vec::new(),
            pending: Vec::new(),
            failed: Vec::new(),
            available: (0..domain.actions().len()).map(|index| space.admits(index)).collect(),
            repeats: false,
            start: if space.searched_region().is_some() { (space.input_columns().len() + 1).min(10) } else { 0 },
            search: None,
            is_prior_given: false,
            space,
        })
    }

    /// Requires an outcome to lie within bounds, as in `purity >= 95`. It may be an objective. For limits on the inputs,
    /// see [`Space::with_limits`].
    pub fn with_requirement(mut self, requirement: Requirement) -> Result<Self> {
        let [(name, _)] = &requirement.terms[..] else {
            return Err(Error::input(format!("`{requirement}` names an outcome together with something else"))
                .hint("a requirement names either one outcome, or inputs only"));
        };
        let known = self.outcomes.iter().position(|outcome| outcome.name == *name);
        self.outcomes.extend(known.is_none().then(|| Outcome::named(name)));
        let index = known.unwrap_or(self.outcomes.len() - 1);
        self.outcomes[index].require(requirement).map(|()| self)
    }

    /// Chooses by `method`.
    pub fn with_method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Fits this surrogate to the objectives instead of the GP. It sees them standardised, and lower values are better.
    pub fn with_surrogate(self, surrogate: Box<dyn Surrogate>) -> Self {
        Self { surrogate: Some(surrogate.into()), ..self }
    }

    /// Fits the GP with these settings.
    pub fn with_gp(mut self, gp: Gp) -> Self {
        self.outcomes.iter_mut().for_each(|outcome| outcome.fitted = OnceLock::new());
        Self { gp, surrogate: None, ..self }
    }

    /// Keeps the first objective's GP to a known prior, in that objective's units, until [`refit`](Self::refit) is called.
    pub fn with_prior(self, prior: Hyperparameters) -> Result<Self> {
        Ok(Self { search: Some(self.replayed(prior)?), is_prior_given: true, start: 0, ..self })
    }

    /// Lets a candidate be proposed again, as noisy measurements may need.
    pub fn with_repeats(self, repeats: bool) -> Self {
        Self { repeats, ..self }
    }

    /// Spreads the proposals over the space until `count` experiments have given results. The default for ranges is one
    /// more than the number of inputs, up to 10.
    pub fn with_start(self, count: usize) -> Self {
        Self { start: count, ..self }
    }

    /// Proposes up to `count` experiments, which are then pending. There are fewer once no candidate is left.
    pub fn ask(&mut self, count: usize) -> Result<Vec<Point>> {
        self.check()?;
        Ok(self.propose(count)?.into_iter().map(|index| self.space.point(index)).collect())
    }

    /// Takes the first objective's result in an experiment. It need not be one that the optimiser proposed.
    pub fn tell(&mut self, point: &Point, result: f64) -> Result<()> {
        self.record(point, vec![(0, result)])
    }

    /// Takes the results of an experiment by name. An outcome that was not measured may be left out.
    pub fn tell_outcomes<N: AsRef<str>>(
        &mut self,
        point: &Point,
        results: impl IntoIterator<Item = (N, f64)>,
    ) -> Result<()> {
        let located = |(name, value): (N, f64)| self.outcome_index(name.as_ref()).map(|index| (index, value));
        let mut results = results.into_iter().map(located).collect::<Result<Vec<_>>>()?;
        results.sort_by_key(|(outcome, _)| *outcome);
        results.dedup_by_key(|(outcome, _)| *outcome);
        self.record(point, results)
    }

    fn record(&mut self, point: &Point, results: Vec<(usize, f64)>) -> Result<()> {
        results.iter().try_for_each(|&(outcome, value)| self.outcomes[outcome].check(value))?;
        let index = self.finish(point)?;
        self.available[index] &= self.repeats;
        self.search.take_if(|_| !self.is_prior_given);
        for (outcome, value) in results {
            self.outcomes[outcome].record(self.measured.len(), index, value);
            let value = self.outcomes[outcome].modelled(value);
            self.search.iter_mut().filter(|_| outcome == 0).try_for_each(|search| search.record(index, value))?;
        }
        self.measured.push(index);
        Ok(())
    }

    /// Notes that an experiment gave no result. It is not proposed again, and later picks avoid where failures gather.
    pub fn fail(&mut self, point: &Point) -> Result<()> {
        let index = self.finish(point)?;
        self.failed.push(index);
        self.exclude(&Point::at(index))
    }

    /// Notes that an experiment is under way, although the optimiser did not propose it.
    pub fn begin(&mut self, point: &Point) -> Result<()> {
        let index = self.locate(point)?;
        self.mark_pending(index);
        Ok(())
    }

    /// Rules a candidate out.
    pub fn exclude(&mut self, point: &Point) -> Result<()> {
        let index = self.finish(point)?;
        self.available[index] = false;
        self.search.iter_mut().try_for_each(|search| search.forbid(index))
    }

    /// Replaces a prior that was given by one that is fitted to the results so far.
    pub fn refit(&mut self) -> Result<()> {
        self.search.iter_mut().filter(|_| self.is_prior_given).try_for_each(|search| search.refit(&self.gp))
    }

    /// The experiments that no other beats, each with its objectives, among those that lie in the space and meet the
    /// requirements. With one objective these are the best so far, and with several they are the Pareto front.
    pub fn best(&self) -> Vec<(Point, Vec<f64>)> {
        let eligible = self.eligible();
        let loss = |(value, outcome): (&f64, &Outcome)| outcome.goal.loss(outcome.modelled(*value));
        let losses: Vec<Vec<f64>> =
            eligible.iter().map(|(_, values)| values.iter().zip(&self.outcomes).map(loss).collect()).collect();
        front(&losses)
            .into_iter()
            .map(|place| (self.space.point(eligible[place].0), eligible[place].1.clone()))
            .collect()
    }

    /// The name of the method that chooses.
    pub fn method_name(&self) -> &'static str {
        self.capabilities().name()
    }

    /// What a user should know of how the next proposals are made.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let count = self.measured.len();
        if self.domain().has_costs() && !self.capabilities().has(ProblemFeature::Costs) {
            notes.push(format!("`{}` does not support costs, so it ignores them.", self.method_name()));
        }
        if !self.can_fit() {
            notes.push("No two measurements differ yet, so the picks fill the space.".into());
        } else if count < self.start {
            notes.push(format!("Until there are {} measurements, the picks fill the space.", self.start));
        } else if count > MAX_MEASUREMENTS {
            notes.push(format!(
                "The model sees {MAX_MEASUREMENTS} of the {count} measurements: half nearest the goal, and half at random."
            ));
        }
        for outcome in self.outcomes.iter().filter(|outcome| outcome.is_required() && count > 0) {
            if !(0..count).any(|experiment| outcome.is_met_in(experiment)) {
                let name = &outcome.name;
                notes.push(format!(
                    "Warning: no measurement meets the requirement on `{name}` yet. Check its unit; 5% is 0.05."
                ));
            }
        }
        notes
    }

    /// The space that it searches, with any points that it has been told of since.
    pub fn space(&self) -> &Space {
        &self.space
    }

    pub(super) fn domain(&self) -> &Domain {
        self.space.domain()
    }

    pub(super) fn goal(&self) -> Goal {
        self.outcomes[0].goal
    }

    pub(super) fn outcome_index(&self, name: &str) -> Result<usize> {
        let names = self.outcomes.iter().map(|outcome| &outcome.name);
        names.clone().position(|other| other == name).ok_or_else(|| Error::unknown("outcome", name, names))
    }

    /// The candidate and the objectives of each experiment that counts towards the goal and meets the requirements.
    pub(super) fn eligible(&self) -> Vec<(usize, Vec<f64>)> {
        let values = |(experiment, &index): (usize, &usize)| {
            let counts =
                self.domain().counts(index) && self.outcomes.iter().all(|outcome| outcome.is_met_in(experiment));
            let values = self.outcomes[..self.objectives].iter().map(|outcome| outcome.value_in(experiment));
            Some((index, values.collect::<Option<_>>().filter(|_| counts)?))
        };
        self.measured.iter().enumerate().filter_map(values).collect()
    }

    fn capabilities(&self) -> Capabilities {
        use ProblemFeature::{LevelSet, Optimum, SeveralObjectives, Target};
        match &self.method {
            Some(Method::Acquisition(name, own)) => Capabilities::new(name, &[Optimum], own.scores_log_gains()),
            Some(Method::Rule(rule)) => rule.capabilities(),
            None if self.goal().threshold().is_some() => Capabilities::new("straddle", &[LevelSet], false),
            None => Capabilities::new("ei", &[Optimum, Target, SeveralObjectives], true),
        }
    }

    /// Refuses a method that does not suit the problem or the surrogate.
    pub(super) fn check(&self) -> Result<()> {
        let mut features = self.domain().features_among(self.goal(), |index| self.available[index]);
        features.extend((self.objectives > 1).then_some(ProblemFeature::SeveralObjectives));
        self.capabilities().check(&features)?;
        if self.uses_rule() && self.surrogate.is_some() {
            let error = Error::input(format!("`{}` needs the GP", self.method_name()));
            return Err(error.hint("with another surrogate, choose an acquisition such as ei, ucb or ts"));
        }
        Ok(())
    }

    pub(super) fn locate(&mut self, point: &Point) -> Result<usize> {
        let index = self.space.locate(point, &self.pending)?;
        if index == self.available.len() {
            self.available.push(false);
            let prior = self.search.take().filter(|_| self.is_prior_given).map(|search| search.prior());
            self.search = prior.map(|prior| self.replayed(prior)).transpose()?;
        }
        Ok(index)
    }

    pub(super) fn mark_pending(&mut self, index: usize) {
        self.pending.push(index);
        self.available[index] &= self.repeats;
    }

    fn finish(&mut self, point: &Point) -> Result<usize> {
        let index = self.locate(point)?;
        if let Some(position) = self.pending.iter().position(|&other| other == index) {
            self.pending.remove(position);
        }
        Ok(index)
    }

    fn uses_rule(&self) -> bool {
        matches!(self.method, Some(Method::Rule(_)))
    }

    /// The prior that was given, or the one that has replaced it, if it applies to this outcome.
    pub(super) fn given_prior(&self, outcome: usize) -> Option<Hyperparameters> {
        let applies = self.is_prior_given && self.surrogate.is_none() && outcome == 0;
        self.search.as_ref().filter(|_| applies).map(RuleSearch::prior)
    }

    pub(super) fn can_fit(&self) -> bool {
        let objectives = &self.outcomes[..self.objectives];
        let has_results = objectives.iter().all(|objective| !objective.results.is_empty());
        // With a known prior, a rule needs no result, and an acquisition needs only one to improve on.
        match self.given_prior(0) {
            Some(_) => has_results || self.uses_rule(),
            None => has_results && self.outcomes.iter().any(Outcome::varies),
        }
    }

    pub(super) fn is_starting(&self) -> bool {
        !self.can_fit() || self.measured.len() < self.start
    }

    /// The model of an outcome that has results, with those results as the model sees them.
    pub(super) fn modelled(&self, index: usize) -> Result<(Model, Observations, Units)> {
        let outcome = &self.outcomes[index];
        let given = self.given_prior(index);
        let (data, units) =
            observations(&self.space, &outcome.fitted_results(self.seed), outcome.goal, given.is_none(), index == 0)?;
        let model = match (given, self.surrogate.as_ref().filter(|_| index < self.objectives), outcome.fitted.get()) {
            (Some(prior), ..) => Model::Gp(Hyperparameters { mean: units.apply(prior.mean), ..prior }),
            (None, Some(surrogate), _) => Model::Other(surrogate.clone(), self.seed),
            (None, None, Some(prior)) => Model::Gp(prior.clone()),
            (None, None, None) => {
                let prior = self.gp.hyperparameters(&data)?;
                Model::Gp(outcome.fitted.get_or_init(|| prior).clone())
            }
        };
        Ok((model, data, units))
    }

    pub(super) fn fit(&self, outcome: usize) -> Result<Fit> {
        let (model, data, units) = self.modelled(outcome)?;
        Fit::new(model, data, units)
    }

    /// A search under `prior` that has seen the first objective's results.
    pub(super) fn replayed(&self, prior: Hyperparameters) -> Result<RuleSearch> {
        let mut search = RuleSearch::new(self.domain(), self.goal(), prior, self.seed)?;
        let results = self.outcomes[0].fitted_results(self.seed);
        results.iter().try_for_each(|&(index, result)| search.record(index, result))?;
        Ok(search)
    }
}

fn check_objectives(objectives: &[Outcome]) -> Result<()> {
    let is_repeated =
        |(place, outcome): &(usize, &Outcome)| objectives[..*place].iter().any(|other| other.name == outcome.name);
    let has_direction = |objective: &Outcome| matches!(objective.goal, Goal::Maximize | Goal::Minimize);
    if !(1..=MAX_OBJECTIVES).contains(&objectives.len()) {
        Err(Error::input(format!("there must be from 1 to {MAX_OBJECTIVES} objectives, not {}", objectives.len()))
            .hint("turn the less important ones into requirements"))
    } else if let Some((_, outcome)) = objectives.iter().enumerate().find(is_repeated) {
        Err(Error::input(format!("`{}` is an objective twice", outcome.name)).hint("name it once"))
    } else if objectives.len() > 1 && !objectives.iter().all(has_direction) {
        Err(Error::input("each of several objectives must be maximised or minimised")
            .hint("turn a threshold or a target into a requirement"))
    } else {
        Ok(())
    }
}
