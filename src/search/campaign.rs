//! A search over actions, one proposal and one result at a time.

use std::collections::VecDeque;

use ndarray::Axis;

use super::pick::best_available;
use crate::{
    acquisition::planning::{Memory, Rule, Situation},
    error::{Error, Result},
    numeric::{Rng, Seed},
    problem::{Action, Domain, Goal, Observations, Scale},
    surrogate::{
        Gp,
        gp::{Belief, Hyperparameters},
    },
};

/// A rule at work on a domain. Actions are named by their index in the domain.
///
/// ```
/// use calibo::{
///     acquisition::planning::TruVar,
///     numeric::Seed,
///     problem::{Domain, Goal},
///     search::Campaign,
///     surrogate::gp::{Hyperparameters, Kernel},
/// };
/// use ndarray::Array2;
///
/// // Each point can be measured roughly for 1, or precisely for 5.
/// let x = Array2::from_shape_fn((50, 1), |(point, _)| point as f64 / 10.0);
/// let domain = Domain::with_levels(x.clone(), &[(0.01, 1.0), (1e-6, 5.0)])?;
/// let (prior, rule) = (Hyperparameters::new(Kernel::Rbf, vec![1.0]), TruVar::default());
/// let mut campaign = Campaign::new(&domain, Goal::Threshold(0.0), prior, &rule, Seed::of([0]))?;
/// while let Some(action) = campaign.propose()? {
///     campaign.record(action, x[[domain.actions()[action].point, 0]].cos())?;
/// }
/// assert_eq!(campaign.above(), Vec::from_iter((0..16).chain(48..50)));
/// # Ok::<(), calibo::Error>(())
/// ```
pub struct Campaign<'a> {
    domain: &'a Domain,
    goal: Goal,
    rule: &'a dyn Rule,
    /// Of the objective times the goal's sign, as are the results.
    belief: Belief<'a>,
    memory: Memory,
    is_reviewed: bool,
    results: Vec<(usize, f64)>,
    pending: VecDeque<usize>,
    available: Vec<bool>,
    repeats: bool,
    draws: Rng,
    ties: Rng,
}

impl<'a> Campaign<'a> {
    /// Refuses a rule that cannot follow the problem's twists.
    pub fn new(domain: &'a Domain, goal: Goal, prior: Hyperparameters, rule: &'a dyn Rule, seed: Seed) -> Result<Self> {
        rule.abilities().check(&domain.twists(goal))?;
        Ok(Self {
            domain,
            goal,
            rule,
            belief: Belief::new(Hyperparameters { mean: goal.sign() * prior.mean, ..prior }, domain.points())?,
            memory: Memory::new(domain),
            is_reviewed: false,
            results: Vec::new(),
            pending: VecDeque::new(),
            available: vec![true; domain.actions().len()],
            repeats: false,
            draws: seed.child("rule").rng(),
            ties: seed.child("ties").rng(),
        })
    }

    /// Lets an action be proposed again, as noisy measurements may need.
    pub fn with_repeats(self, repeats: bool) -> Self {
        Self { repeats, ..self }
    }

    /// The next action, which is then pending. Proposals without results in between form a batch.
    /// `None` once no action is left that the rule has a use for.
    pub fn propose(&mut self) -> Result<Option<usize>> {
        let scores = self.scores()?;
        if self.memory.open.is_empty() {
            return Ok(None);
        }
        let action = best_available(&scores, &self.available, &mut self.ties)?
            .filter(|&action| scores[action] > f64::NEG_INFINITY);
        action.map(|action| self.begin(action).map(|()| action)).transpose()
    }

    /// The rule's score of every action, as the next proposal would see it.
    pub fn scores(&mut self) -> Result<Vec<f64>> {
        self.review();
        let mut draws = self.draws.clone();
        let scores = self.rule.scores(&self.situation(), &self.memory, &mut draws);
        self.draws = draws;
        scores
    }

    /// Notes that `action` is under way, whoever chose it.
    pub fn begin(&mut self, action: usize) -> Result<()> {
        self.review();
        self.plan(action)
    }

    /// Rules `action` out, as after an experiment that failed.
    pub fn forbid(&mut self, action: usize) -> Result<()> {
        self.action(action)?;
        self.available[action] = false;
        Ok(())
    }

    /// Takes the result of `action`, pending or not.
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

    /// Chooses the kernel anew from the results so far, and opens every point again.
    pub fn refit(&mut self, gp: &Gp) -> Result<()> {
        let (actions, results): (Vec<Action>, Vec<f64>) =
            self.results.iter().map(|&(action, result)| (self.domain.actions()[action], result)).unzip();
        let points: Vec<usize> = actions.iter().map(|action| action.point).collect();
        let data = Observations::new(self.domain.points().rows().select(Axis(0), &points), results)?
            .with_noise_variances(actions.iter().map(|action| action.noise_variance).collect())?;
        (self.memory.open, self.memory.above, self.is_reviewed) = (self.domain.goals().to_vec(), Vec::new(), false);
        self.rebuild(fitted_prior(gp, &data)?)
    }

    /// The mean of the function at `point`.
    pub fn mean(&self, point: usize) -> f64 {
        self.goal.sign() * self.belief.mean()[point]
    }

    /// The SD of the function at `point`, once the pending results are in.
    pub fn sd(&self, point: usize) -> f64 {
        self.belief.sd(point)
    }

    /// The point with the best mean, among those that count towards the goal.
    pub fn recommendation(&self) -> usize {
        let mean = self.belief.mean();
        self.domain.goals().iter().copied().max_by(|&a, &b| mean[a].total_cmp(&mean[b])).unwrap_or_default()
    }

    /// The points classed as above the threshold, in order. Those that are still open go by their mean.
    pub fn above(&self) -> Vec<usize> {
        let is_above = |point: &&usize| self.goal.threshold().is_some_and(|threshold| self.mean(**point) > threshold);
        let mut above: Vec<usize> =
            self.memory.open.iter().filter(is_above).chain(&self.memory.above).copied().collect();
        above.sort_unstable();
        above
    }

    fn action(&self, action: usize) -> Result<Action> {
        let found = self.domain.actions().get(action).copied();
        found.ok_or_else(|| Error::input(format!("the domain has no action {action}")))
    }

    fn plan(&mut self, action: usize) -> Result<()> {
        let Action { point, noise_variance, .. } = self.action(action)?;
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
        let mut belief = Belief::new(prior, self.domain.points())?;
        self.taken().for_each(|action| belief.plan(action.point, action.noise_variance));
        self.results.iter().for_each(|&(_, result)| belief.reveal(result));
        self.belief = belief;
        Ok(())
    }

    /// Pending measurements narrow the bounds without moving the means, so no point is settled while there are any.
    fn review(&mut self) {
        if !self.is_reviewed && self.pending.is_empty() {
            let mut memory = self.memory.clone();
            self.rule.review(&self.situation(), &mut memory);
            (self.memory, self.is_reviewed) = (memory, true);
        }
    }

    fn situation(&self) -> Situation<'_> {
        let (domain, previous) = (self.domain, self.taken().last().map(|action| action.point));
        let measured =
            self.taken().map(|action| action.point).filter(|point| domain.goals().binary_search(point).is_ok());
        Situation {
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

/// The hyperparameters that `gp` finds for the standardised objective, in the objective's own units.
pub(crate) fn fitted_prior(gp: &Gp, data: &Observations) -> Result<Hyperparameters> {
    let scale = Scale::of(data.y());
    let fitted = gp.hyperparameters(&scale.observe(data.x().rows().to_owned(), data)?)?;
    Ok(Hyperparameters {
        mean: scale.undo(fitted.mean),
        // Pure noise takes the fitted variance to zero.
        outputscale: scale.sd * scale.sd * fitted.outputscale.max(1e-6),
        noise_variance: scale.sd * scale.sd * fitted.noise_variance,
        ..fitted
    })
}
