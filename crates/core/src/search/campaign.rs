//! A search over actions, one proposal and one result at a time.

use calibo_base::Result;

use super::rule_search::RuleSearch;
use crate::{
    acquisition::planning::Rule,
    numeric::Seed,
    problem::{Domain, Goal},
    surrogate::{Gp, gp::Hyperparameters},
};

/// Runs a borrowed rule on a domain, under a prior that you give. Actions are named by their index in the domain.
///
/// It shows the rule's scores and the GP's belief at each step. To run experiments, use [`super::Optimizer`].
pub struct Campaign<'a> {
    rule: &'a dyn Rule,
    search: RuleSearch,
}

impl<'a> Campaign<'a> {
    /// Starts a campaign. It fails if the rule does not support one of the problem's features.
    pub fn new(domain: &'a Domain, goal: Goal, prior: Hyperparameters, rule: &'a dyn Rule, seed: Seed) -> Result<Self> {
        rule.abilities().check(&domain.features(goal))?;
        Ok(Self { rule, search: RuleSearch::new(domain, goal, prior, seed)? })
    }

    /// Lets an action be proposed again, as noisy measurements may need.
    pub fn with_repeats(mut self, repeats: bool) -> Self {
        self.search.repeats = repeats;
        self
    }

    /// Proposes the next action and marks it as pending. Proposals without results in between form a batch. It returns
    /// `None` once the rule finds no remaining action worth taking.
    pub fn propose(&mut self) -> Result<Option<usize>> {
        self.search.propose(self.rule, false)
    }

    /// The rule's score of every action, as the next proposal would see it.
    pub fn scores(&mut self) -> Result<Vec<f64>> {
        self.search.scores(self.rule)
    }

    /// Notes that `action` is under way, whoever chose it.
    pub fn begin(&mut self, action: usize) -> Result<()> {
        self.search.begin(self.rule, action)
    }

    /// Rules `action` out, as after an experiment that failed. If it was pending, it no longer is.
    pub fn forbid(&mut self, action: usize) -> Result<()> {
        self.search.forbid(action)
    }

    /// Records the result of `action`, whether or not it was pending.
    pub fn record(&mut self, action: usize, result: f64) -> Result<()> {
        self.search.record(action, result)
    }

    /// Fits the kernel to the results so far, and makes every point undecided again.
    pub fn refit(&mut self, gp: &Gp) -> Result<()> {
        self.search.refit(gp)
    }

    /// The mean of the function at `point`.
    pub fn mean(&self, point: usize) -> f64 {
        self.search.mean(point)
    }

    /// The SD that the function will have at `point` once the pending results are in.
    pub fn sd(&self, point: usize) -> f64 {
        self.search.sd(point)
    }

    /// The point with the best mean, among those that count towards the goal.
    pub fn recommendation(&self) -> usize {
        self.search.recommendation()
    }

    /// The points whose mean is above the threshold, in order.
    pub fn above(&self) -> Vec<usize> {
        self.search.above()
    }
}
