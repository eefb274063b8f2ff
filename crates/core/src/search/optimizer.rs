//! The optimiser: what it seeks, and what it has been told.

use std::sync::{Arc, OnceLock};

use calibo_base::{Error, Result, component::Component};

use super::{
    Method,
    fit::fitted_prior,
    history::{Ending, History, Results},
    hypervolume::{MAX_OBJECTIVES, front},
    outcome::{Objective, Outcome},
    planner::Planner,
    progress::Progress,
    tuning::Latest,
};
use crate::{
    acquisition::{
        ExpectedImprovement,
        planning::{Straddle, TruVar},
    },
    numeric::Seed,
    problem::{Domain, Goal, Observations, Point, ProblemFeature, Requirement, Space},
    surrogate::{Gp, Surrogate, gp::Hyperparameters},
};

/// The most candidates that a rule takes with a fitted prior. It relates every pair, so its time grows with their square.
const MAX_RELATED_ROWS: usize = 50_000;

/// Proposes experiments with [`ask`](Self::ask), and learns from their results with [`tell`](Self::tell).
///
/// By default it fits a GP to each outcome, on a scale that suits the results and without their outliers. It chooses by expected improvement, or for a threshold by the straddle rule.
/// With fidelities, or with a threshold and costs or known noise, it chooses by TruVaR. Until it has results to learn
/// from, it spreads its proposals over the space.
pub struct Optimizer {
    pub(super) space: Space,
    pub(super) seed: Seed,
    /// The objectives, and after them the other outcomes that a requirement names.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) objectives: usize,
    pub(super) method: Method,
    /// If there is one, it takes the place of the optimiser's own GP, with no warp and no outliers.
    pub(super) gp: Option<Gp>,
    /// If there is one, it takes the GP's place for the objectives.
    pub(super) surrogate: Option<Arc<dyn Surrogate>>,
    /// The first objective's prior, in its own units, if one was given.
    prior: Option<Hyperparameters>,
    pub(super) history: History,
    progress: Progress,
    /// The tuning of the model of failures.
    pub(super) failures: Latest,
    /// How many candidates the space had at first. Those that were added since are never proposed from the list.
    listed: usize,
    pub(super) repeats: bool,
    start: usize,
    /// It lasts as long as the prior does, which for a fitted one is until the next result.
    planner: Option<Planner>,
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
        let is_level_set = outcomes[0].goal.threshold().is_some();
        let method = if domain.has_fidelities() || (is_level_set && (domain.has_costs() || has_noise)) {
            Method::Rule(Arc::new(TruVar::default()))
        } else if is_level_set {
            Method::Acquisition(Straddle::NAME, Arc::new(Straddle::default()))
        } else {
            Method::Acquisition(ExpectedImprovement::NAME, Arc::new(ExpectedImprovement::default()))
        };
        Ok(Self {
            seed,
            objectives: outcomes.len(),
            outcomes,
            method,
            gp: None,
            surrogate: None,
            prior: None,
            history: History::default(),
            progress: Progress::default(),
            failures: Latest::default(),
            listed: domain.actions().len(),
            repeats: false,
            start: if space.searched_region().is_some() { (space.input_columns().len() + 1).min(10) } else { 0 },
            planner: None,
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
        Self { method, ..self }
    }

    /// Fits this surrogate to the objectives instead of the GP. It sees them standardised, and lower values are better.
    pub fn with_surrogate(self, surrogate: Box<dyn Surrogate>) -> Self {
        Self { surrogate: Some(surrogate.into()), ..self }
    }

    /// Fits a plain GP with these settings to all the results as they are, anew after each.
    pub fn with_gp(mut self, gp: Gp) -> Self {
        (0..self.outcomes.len()).for_each(|outcome| self.forget_fit(outcome));
        Self { gp: Some(gp), surrogate: None, ..self }
    }

    /// Keeps the first objective's GP to a known prior, in that objective's units, until [`refit`](Self::refit) is called.
    pub fn with_prior(self, prior: Hyperparameters) -> Result<Self> {
        let planner = Planner::new(self.domain(), self.goal(), prior.clone(), self.seed)?;
        Ok(Self { prior: Some(prior), planner: Some(planner), start: 0, ..self })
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

    /// Takes the first objective's result in an experiment. It need not be one that the optimiser proposed.
    pub fn tell(&mut self, point: &Point, result: f64) -> Result<()> {
        self.record(point, &[(0, result)])
    }

    /// Takes the results of an experiment by name. An outcome that was not measured may be left out.
    pub fn tell_outcomes<N: AsRef<str>>(
        &mut self,
        point: &Point,
        results: impl IntoIterator<Item = (N, f64)>,
    ) -> Result<()> {
        let located = |(name, value): (N, f64)| self.outcome_index(name.as_ref()).map(|index| (index, value));
        self.record(point, &results.into_iter().map(located).collect::<Result<Vec<_>>>()?)
    }

    fn record(&mut self, point: &Point, results: &[(usize, f64)]) -> Result<()> {
        results.iter().try_for_each(|&(outcome, value)| self.outcomes[outcome].check(value))?;
        let mut values = vec![None; self.outcomes.len()];
        for &(outcome, value) in results {
            values[outcome].get_or_insert(value);
            self.forget_fit(outcome);
        }
        self.end(point, Ending::Measured(Results(values)))
    }

    /// Notes that an experiment gave no result. It is not proposed again, and later picks avoid where failures gather.
    pub fn fail(&mut self, point: &Point) -> Result<()> {
        self.end(point, Ending::Failed)
    }

    /// Takes the values that the objective has had at some steps of an experiment, such as the epochs of a training.
    pub fn report(&mut self, point: &Point, values: impl IntoIterator<Item = (u64, f64)>) -> Result<()> {
        if self.objectives > 1 || !matches!(self.goal(), Goal::Maximize | Goal::Minimize) {
            return Err(Error::input("progress can be reported only for one objective that is maximised or minimised"));
        }
        let (index, goal) = (self.locate(point)?, self.goal());
        values.into_iter().for_each(|(step, value)| self.progress.report(index, step, goal.loss(value)));
        Ok(())
    }

    /// Notes that an experiment was stopped early because it looked bad. Its result is estimated from what it has
    /// [reported](Self::report), beside what the finished ones did. If that is not possible, it counts as a failure.
    pub fn stop(&mut self, point: &Point) -> Result<()> {
        let index = self.locate(point)?;
        let estimate = self.progress.estimate(index).map(|loss| self.goal().loss(loss));
        self.forget_fit(0);
        self.end(
            point,
            estimate.filter(|&value| self.outcomes[0].check(value).is_ok()).map_or(Ending::Failed, Ending::Stopped),
        )
    }

    /// Notes that an experiment is under way, although the optimiser did not propose it.
    pub fn begin(&mut self, point: &Point) -> Result<()> {
        self.locate(point).map(|index| self.history.begin(index))
    }

    /// Rules a candidate out.
    pub fn exclude(&mut self, point: &Point) -> Result<()> {
        self.end(point, Ending::Excluded)
    }

    /// The experiments that are under way, in the order in which they began.
    pub fn pending(&self) -> Vec<Point> {
        self.history.pending().iter().map(|&index| self.space.point(index)).collect()
    }

    /// Replaces a prior that was given by one that is fitted to the results so far.
    pub fn refit(&mut self) -> Result<()> {
        if self.given_prior(0).is_none() {
            return Ok(());
        }
        let sign = self.goal().sign();
        let (candidates, values): (Vec<usize>, Vec<f64>) =
            self.results(0).into_iter().map(|(index, value)| (index, sign * value)).unzip();
        let noise = candidates.iter().map(|&index| self.domain().actions()[index].noise_variance).collect();
        let data = Observations::new(self.space.encode_candidates(&candidates), values)?.with_noise_variances(noise)?;
        let fitted = fitted_prior(&self.plain_gp()?, &data)?;
        let prior = self.prior.insert(Hyperparameters { mean: sign * fitted.mean, ..fitted });
        self.planner.iter_mut().try_for_each(|planner| planner.restart(prior.clone()))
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
        self.method.capabilities().name()
    }

    /// What a user should know of how the next proposals are made.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let (count, most) = (self.history.measured().count(), self.most_measurements(0));
        if self.domain().has_costs() && !self.method.capabilities().has(ProblemFeature::Costs) {
            notes.push(format!("`{}` does not support costs, so it ignores them.", self.method_name()));
        }
        if !self.can_fit() {
            notes.push("No two measurements differ yet, so the picks fill the space.".into());
        } else if count < self.start {
            notes.push(format!("Until there are {} measurements, the picks fill the space.", self.start));
        } else if count > most {
            notes.push(format!(
                "The model sees {most} of the {count} measurements: those nearest the goal, and a spread of the others."
            ));
        }
        for (index, outcome) in self.outcomes.iter().enumerate() {
            if count > 0 && !self.history.measurements().any(|(_, results)| outcome.is_met_by(results.of(index))) {
                let name = &outcome.name;
                notes.push(format!("Warning: no measurement meets the requirement on `{name}` yet. Check its unit."));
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
        let values = |(index, results): (usize, &Results)| {
            let is_met = |(place, outcome): (usize, &Outcome)| outcome.is_met_by(results.of(place));
            let counts = self.domain().counts(index) && self.outcomes.iter().enumerate().all(is_met);
            let values = (0..self.objectives).map(|objective| results.of(objective));
            Some((index, values.collect::<Option<_>>().filter(|_| counts)?))
        };
        self.history.measurements().filter_map(values).collect()
    }

    /// Whether each candidate may be proposed, as far as its own place in the history goes.
    pub(super) fn available(&self) -> Vec<bool> {
        let is_listed = |index: usize| index < self.listed && self.space.admits(index);
        let mut available: Vec<bool> = (0..self.domain().actions().len()).map(is_listed).collect();
        self.history.spent(self.repeats).for_each(|index| available[index] = false);
        available
    }

    /// Refuses a method that does not suit the problem or the surrogate.
    pub(super) fn check(&self) -> Result<()> {
        let available = self.available();
        let mut features = self.domain().features_among(self.goal(), |index| available[index]);
        features.extend((self.objectives > 1).then_some(ProblemFeature::SeveralObjectives));
        self.method.capabilities().check(&features)?;
        let name = self.method_name();
        if self.uses_rule() && self.surrogate.is_some() {
            Err(Error::input(format!("`{name}` needs the GP"))
                .hint("with another surrogate, choose an acquisition such as ei, ucb, ts or straddle"))
        } else if self.uses_rule() && self.prior.is_none() && self.listed > MAX_RELATED_ROWS {
            Err(Error::input(format!("`{name}` takes at most {MAX_RELATED_ROWS} rows"))
                .hint("list fewer candidates, or choose ei, ucb, ts or straddle"))
        } else {
            Ok(())
        }
    }

    pub(super) fn locate(&mut self, point: &Point) -> Result<usize> {
        let known = self.domain().actions().len();
        let index = self.space.locate(point, self.history.pending())?;
        // The planner's belief has no place for a new point.
        self.planner.take_if(|_| index == known);
        Ok(index)
    }

    fn end(&mut self, point: &Point, ending: Ending) -> Result<()> {
        let index = self.locate(point)?;
        let result = if let Ending::Measured(results) = &ending { results.of(0) } else { None };
        self.progress.end(index, result.map(|value| self.goal().loss(value)));
        self.history.end(index, ending);
        Ok(())
    }

    fn forget_fit(&mut self, outcome: usize) {
        self.outcomes[outcome].fitted = OnceLock::new();
        self.planner.take_if(|_| outcome == 0 && self.prior.is_none());
    }

    pub(super) fn uses_rule(&self) -> bool {
        matches!(self.method, Method::Rule(_))
    }

    /// The prior that was given, or the one that has replaced it, if it applies to this outcome.
    pub(super) fn given_prior(&self, outcome: usize) -> Option<&Hyperparameters> {
        self.prior.as_ref().filter(|_| self.surrogate.is_none() && outcome == 0)
    }

    pub(super) fn can_fit(&self) -> bool {
        let has_results = (0..self.objectives).all(|objective| self.history.has_results(objective));
        // With a known prior, a rule needs no result, and an acquisition needs only one to improve on.
        match self.given_prior(0) {
            Some(_) => has_results || self.uses_rule(),
            None => has_results && (0..self.outcomes.len()).any(|outcome| self.history.varies(outcome)),
        }
    }

    pub(super) fn is_starting(&self) -> bool {
        !self.can_fit() || self.history.successes().filter(|(_, has_worked)| *has_worked).count() < self.start
    }

    /// The planner, which has followed the history up to now.
    pub(super) fn planner(&mut self) -> Result<&mut Planner> {
        let results = if self.prior.is_some() {
            self.results(0)
        } else {
            let sample = self.sample(0).thinned(self.most_measurements(0), self.seed);
            sample.losses.iter().map(|&(index, loss)| (index, sample.own_units().undo(loss))).collect()
        };
        let planner = match self.planner.take() {
            Some(planner) => planner,
            None => Planner::new(
                self.domain(),
                self.goal(),
                self.prior.clone().map_or_else(|| self.fitted_prior(), Ok)?,
                self.seed,
            )?,
        };
        let planner = self.planner.insert(planner);
        planner.follow(&results, self.history.pending()).map(|()| planner)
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
