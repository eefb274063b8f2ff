//! What a rule chooses from: the GP's belief at every point, which follows an optimiser's history, and the rule's memory.

use calibo_base::Result;

use super::choice::best_available;
use crate::{
    acquisition::planning::{Rule, RuleContext, RuleState, Straddle},
    numeric::{Rng, Seed},
    problem::{Action, Domain, Goal},
    surrogate::gp::{Belief, Hyperparameters},
};

/// Actions are named by their index in the domain.
pub(super) struct Planner {
    domain: Domain,
    goal: Goal,
    /// Rules maximise, so the belief describes the objective multiplied by `goal.sign()`.
    belief: Belief,
    /// The actions that the belief has taken in, and how many of them it has the results of.
    planned: Vec<usize>,
    revealed: usize,
    state: RuleState,
    is_reviewed: bool,
    draws: Rng,
    ties: Rng,
}

impl Planner {
    /// Starts from `prior`, with nothing measured.
    pub fn new(domain: &Domain, goal: Goal, prior: Hyperparameters, seed: Seed) -> Result<Self> {
        let [draws, ties] = streams(seed);
        Ok(Self {
            domain: domain.clone(),
            goal,
            belief: Belief::new(Hyperparameters { mean: goal.sign() * prior.mean, ..prior }, domain.points())?,
            planned: Vec::new(),
            revealed: 0,
            state: RuleState::new(domain),
            is_reviewed: false,
            draws,
            ties,
        })
    }

    pub fn reseed(&mut self, seed: Seed) {
        [self.draws, self.ties] = streams(seed);
    }

    /// Takes another prior, and makes every point undecided again.
    pub fn restart(&mut self, prior: Hyperparameters) -> Result<()> {
        (self.state.open, self.state.above) = (self.domain.goals().to_vec(), Vec::new());
        self.forget(Hyperparameters { mean: self.goal.sign() * prior.mean, ..prior })
    }

    /// Takes in those of `results` that are new. If one came out of turn, or an action that was pending will give none,
    /// the belief is built again.
    pub fn follow(&mut self, results: &[(usize, f64)], pending: &[usize]) -> Result<()> {
        let taken = results.iter().map(|(action, _)| action).chain(pending);
        if taken.take(self.planned.len()).ne(&self.planned) {
            self.forget(self.belief.prior().clone())?;
        }
        results.iter().skip(self.planned.len()).for_each(|&(action, _)| self.plan(action));
        results[self.revealed..].iter().for_each(|(_, result)| self.belief.reveal(self.goal.sign() * result));
        self.is_reviewed &= self.revealed == results.len();
        self.revealed = results.len();
        Ok(())
    }

    /// Picks one of the `offered` actions. If the rule finds none worth taking and `goes_on`, the straddle rule or UCB
    /// picks one.
    pub fn pick(
        &mut self,
        rule: &dyn Rule,
        pending: &[usize],
        offered: &[bool],
        goes_on: bool,
    ) -> Result<Option<usize>> {
        let awaited = self.planned.len() - self.revealed;
        // Pending measurements narrow the bounds without moving the means, so no point is settled with them in view.
        if !self.is_reviewed && awaited == 0 {
            let mut state = self.state.clone();
            rule.review(&self.context(offered), &mut state);
            (self.state, self.is_reviewed) = (state, true);
        }
        pending[awaited..].iter().for_each(|&action| self.plan(action));
        let [mut draws, mut ties] = [self.draws.clone(), self.ties.clone()];
        let context = self.context(offered);
        let scores = rule.scores(&context, &self.state, &mut draws)?;
        let mut action = None;
        if !self.state.open.is_empty() {
            action = best_available(&scores, offered, &mut ties)?.filter(|&action| scores[action] > f64::NEG_INFINITY);
        }
        if action.is_none() && goes_on {
            action = best_available(&Straddle::default().of_actions(&context), offered, &mut ties)?;
        }
        [self.draws, self.ties] = [draws, ties];
        Ok(action)
    }

    /// The mean of the function at each point.
    pub fn means(&self) -> Vec<f64> {
        self.belief.mean().iter().map(|mean| self.goal.sign() * mean).collect()
    }

    fn plan(&mut self, action: usize) {
        let Action { point, noise_variance, .. } = self.domain.actions()[action];
        self.belief.plan(point, noise_variance);
        self.planned.push(action);
    }

    fn forget(&mut self, prior: Hyperparameters) -> Result<()> {
        self.belief = Belief::new(prior, self.domain.points())?;
        (self.planned, self.revealed, self.is_reviewed) = (Vec::new(), 0, false);
        Ok(())
    }

    fn context<'a>(&'a self, available: &'a [bool]) -> RuleContext<'a> {
        let domain = &self.domain;
        let points = self.planned.iter().map(|&action| domain.actions()[action].point);
        let previous = points.clone().next_back();
        let measured = points.filter(|point| domain.goals().binary_search(point).is_ok());
        RuleContext {
            belief: &self.belief,
            domain,
            threshold: self.goal.threshold(),
            step: self.planned.len() + 1,
            best: measured.map(|point| self.belief.mean()[point]).reduce(f64::max).unwrap_or(self.belief.prior().mean),
            costs: domain.actions().iter().map(|&action| domain.cost(action, previous)).collect(),
            available,
        }
    }
}

fn streams(seed: Seed) -> [Rng; 2] {
    ["rule", "ties"].map(|purpose| seed.child(purpose).rng())
}
