//! The state of a search in which a rule chooses among actions: the GP's belief, and what is measured or pending.

use std::{borrow::Cow, collections::VecDeque};

use calibo_base::{Error, Result};
use ndarray::Axis;

use super::{choice::best_available, fit::unscaled};
use crate::{
    acquisition::planning::{Rule, RuleContext, RuleState},
    numeric::{Rng, Seed},
    problem::{Action, Domain, Goal, Observations, Scale},
    surrogate::{
        Gp,
        gp::{Belief, Hyperparameters},
    },
};

/// Actions are named by their index in the domain.
pub struct RuleSearch {
    domain: Domain,
    goal: Goal,
    /// Rules maximise, so the belief and the results describe the objective multiplied by `goal.sign()`.
    belief: Belief<'static>,
    state: RuleState,
    is_reviewed: bool,
    results: Vec<(usize, f64)>,
    pending: VecDeque<usize>,
    /// Which actions may be proposed.
    pub available: Vec<bool>,
    /// Whether an action may be proposed again, as noisy measurements may need.
    pub repeats: bool,
    draws: Rng,
    ties: Rng,
}

impl RuleSearch {
    /// Starts from `prior`, with nothing measured.
    pub fn new(domain: &Domain, goal: Goal, prior: Hyperparameters, seed: Seed) -> Result<Self> {
        let prior = Hyperparameters { mean: goal.sign() * prior.mean, ..prior };
        Ok(Self {
            domain: domain.clone(),
            goal,
            belief: Belief::at(prior, Cow::Owned(domain.points().clone()))?,
            state: RuleState::new(domain),
            is_reviewed: false,
            results: Vec::new(),
            pending: VecDeque::new(),
            available: vec![true; domain.actions().len()],
            repeats: false,
            draws: seed.child("rule").rng(),
            ties: seed.child("ties").rng(),
        })
    }

    /// Picks an action. If the rule finds none worth taking and `goes_on`, the straddle rule or UCB picks one.
    pub fn propose(&mut self, rule: &dyn Rule, goes_on: bool) -> Result<Option<usize>> {
        let scores = self.scores(rule)?;
        let mut action = None;
        if !self.state.open.is_empty() {
            action = best_available(&scores, &self.available, &mut self.ties)?;
            action.take_if(|action| scores[*action] == f64::NEG_INFINITY);
        }
        if action.is_none() && goes_on {
            action = best_available(&self.context().last_resort(), &self.available, &mut self.ties)?;
        }
        action.map(|action| self.begin(rule, action).map(|()| action)).transpose()
    }

    /// The rule's score of every action, as the next proposal would see it.
    pub fn scores(&mut self, rule: &dyn Rule) -> Result<Vec<f64>> {
        self.review(rule);
        let mut draws = self.draws.clone();
        let scores = rule.scores(&self.context(), &self.state, &mut draws);
        self.draws = draws;
        scores
    }

    /// Notes that `action` is under way, whoever chose it.
    pub fn begin(&mut self, rule: &dyn Rule, action: usize) -> Result<()> {
        self.review(rule);
        self.plan(action)
    }

    /// Rules `action` out, as after an experiment that failed. If it was pending, it no longer is.
    pub fn forbid(&mut self, action: usize) -> Result<()> {
        self.domain.action(action)?;
        self.available[action] = false;
        if !self.is_pending(action) {
            return Ok(());
        }
        // No result will come, so the variances that it has lowered must rise again.
        self.pending.retain(|&other| other != action);
        self.rebuild(self.belief.prior().clone())
    }

    /// Whether `action` has begun and has no result yet.
    pub fn is_pending(&self, action: usize) -> bool {
        self.pending.contains(&action)
    }

    /// The prior, with its mean converted back to the objective's own sign.
    pub fn prior(&self) -> Hyperparameters {
        Hyperparameters { mean: self.goal.sign() * self.belief.prior().mean, ..self.belief.prior().clone() }
    }

    /// Records the result of `action`, whether or not it was pending.
    pub fn record(&mut self, action: usize, result: f64) -> Result<()> {
        if !result.is_finite() {
            return Err(Error::input(format!("the result {result} is not a finite number")));
        }
        if !self.pending.contains(&action) {
            self.plan(action)?;
        }
        let position = self.pending.iter().position(|&other| other == action).unwrap_or_default();
        self.pending.remove(position);
        self.results.push((action, self.goal.sign() * result));
        self.is_reviewed = false;
        if position > 0 {
            return self.rebuild(self.belief.prior().clone());
        }
        self.belief.reveal(self.goal.sign() * result);
        Ok(())
    }

    /// Fits the kernel to the results so far, and makes every point undecided again.
    pub fn refit(&mut self, gp: &Gp) -> Result<()> {
        let (actions, results): (Vec<Action>, Vec<f64>) =
            self.results.iter().map(|&(action, result)| (self.domain.actions()[action], result)).unzip();
        let points: Vec<usize> = actions.iter().map(|action| action.point).collect();
        let data = Observations::new(self.domain.points().rows().select(Axis(0), &points), results)?
            .with_noise_variances(actions.iter().map(|action| action.noise_variance).collect())?;
        (self.state.open, self.state.above, self.is_reviewed) = (self.domain.goals().to_vec(), Vec::new(), false);
        self.rebuild(fitted_prior(gp, &data)?)
    }

    /// The mean of the function at `point`.
    pub fn mean(&self, point: usize) -> f64 {
        self.goal.sign() * self.belief.mean()[point]
    }

    /// The SD that the function will have at `point` once the pending results are in.
    pub fn sd(&self, point: usize) -> f64 {
        self.belief.sd(point)
    }

    fn plan(&mut self, action: usize) -> Result<()> {
        let Action { point, noise_variance, .. } = self.domain.action(action)?;
        self.belief.plan(point, noise_variance);
        self.pending.push_back(action);
        self.available[action] &= self.repeats;
        Ok(())
    }

    fn taken(&self) -> impl Iterator<Item = Action> {
        let taken = self.results.iter().map(|(action, _)| action).chain(&self.pending);
        taken.map(|&action| self.domain.actions()[action])
    }

    fn rebuild(&mut self, prior: Hyperparameters) -> Result<()> {
        let mut belief = Belief::at(prior, Cow::Owned(self.domain.points().clone()))?;
        self.taken().for_each(|action| belief.plan(action.point, action.noise_variance));
        self.results.iter().for_each(|&(_, result)| belief.reveal(result));
        self.belief = belief;
        Ok(())
    }

    /// Pending measurements narrow the bounds without moving the means, so no point is settled while there are any.
    fn review(&mut self, rule: &dyn Rule) {
        if !self.is_reviewed && self.pending.is_empty() {
            let mut state = self.state.clone();
            rule.review(&self.context(), &mut state);
            (self.state, self.is_reviewed) = (state, true);
        }
    }

    fn context(&self) -> RuleContext<'_> {
        let domain = &self.domain;
        let previous = self.taken().last().map(|action| action.point);
        let measured =
            self.taken().map(|action| action.point).filter(|point| domain.goals().binary_search(point).is_ok());
        RuleContext {
            belief: &self.belief,
            domain,
            threshold: self.goal.threshold(),
            step: self.results.len() + self.pending.len() + 1,
            best: measured.map(|point| self.belief.mean()[point]).reduce(f64::max).unwrap_or(self.belief.prior().mean),
            costs: domain.actions().iter().map(|&action| domain.cost(action, previous)).collect(),
            available: &self.available,
        }
    }
}

/// The point with the largest of `values`, among those that count towards the goal.
pub(super) fn best_goal(domain: &Domain, values: &[f64]) -> usize {
    domain.goals().iter().copied().max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or_default()
}

/// Fits `gp` to the standardised objective, and converts the hyperparameters back to the objective's own units.
pub fn fitted_prior(gp: &Gp, data: &Observations) -> Result<Hyperparameters> {
    let scale = Scale::of(data.y());
    Ok(unscaled(gp.hyperparameters(&scale.observe(data.x().rows().to_owned(), data)?)?, scale))
}
