//! A campaign against a known function, scored after every measurement.

use calibo_base::{Result, settings::require};
use rand::seq::index;

use super::Optimizer;
use crate::{
    numeric::{Seed, normal, summary::max},
    problem::{Domain, Goal, Point},
    surrogate::{Gp, gp::Hyperparameters},
};

/// The settings of a simulated campaign.
#[derive(Debug, Clone, PartialEq)]
pub struct Simulation {
    /// What is sought.
    pub goal: Goal,
    /// The prior, until the first refit.
    pub prior: Hyperparameters,
    /// The GP that refits the kernel, and the number of rounds between refits.
    pub refit: Option<(Gp, usize)>,
    /// How many random actions form the first round. They depend only on the seed.
    pub start: usize,
    /// How many actions each later round has.
    pub batch: usize,
    /// The maximum number of measurements, including the first round.
    pub steps: usize,
    /// No new round begins once the total cost reaches this.
    pub budget: f64,
    /// Whether an action may be taken again.
    pub repeats: bool,
}

/// One measurement, and how good the answer is after it.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// The action's index in the domain.
    pub action: usize,
    /// The round of the measurement, counted from 1.
    pub round: usize,
    /// What it cost, travel included.
    pub cost: f64,
    /// The answer is ε-accurate for every ε above this. For optimisation it is the regret of the recommendation;
    /// for a level set, twice the largest distance from the threshold of a point that is classed wrongly.
    pub epsilon: f64,
    /// For a level set, the F1 score with "above" as the positive class. It is 1 if that class is correctly empty.
    pub f1: Option<f64>,
}

impl Simulation {
    /// A simulation of `steps` measurements, one at a time, under a fixed prior.
    pub fn new(goal: Goal, prior: Hyperparameters, steps: usize) -> Self {
        Self { goal, prior, refit: None, start: 0, batch: 1, steps, budget: f64::INFINITY, repeats: false }
    }

    /// Simulates noisy measurements of `truth`, which has one value per point. It ends early if the rule finds no
    /// further action worth taking. `configure` sets the method and the surrogate on the optimiser.
    pub fn run_with(
        &self,
        domain: &Domain,
        truth: &[f64],
        configure: impl FnOnce(Optimizer) -> Optimizer,
        seed: Seed,
    ) -> Result<Vec<Step>> {
        let optimizer = configure(self.optimizer(domain, seed)?);
        optimizer.check()?;
        self.drive(optimizer, truth, seed)
    }

    fn optimizer(&self, domain: &Domain, seed: Seed) -> Result<Optimizer> {
        let optimizer = Optimizer::new(domain.clone().into(), self.goal, seed)?.with_repeats(self.repeats);
        self.refit
            .iter()
            .fold(optimizer, |optimizer, (gp, _)| optimizer.with_gp(gp.clone()))
            .with_prior(self.prior.clone())
    }

    fn drive(&self, mut optimizer: Optimizer, truth: &[f64], seed: Seed) -> Result<Vec<Step>> {
        let domain = &optimizer.space().domain().clone();
        require("truth", truth.len() == domain.points().count(), "hold one value per point")?;
        require("goal", !matches!(self.goal, Goal::Target(_)), "be an optimum or a threshold")?;
        require("batch", self.batch > 0, "be above zero")?;
        let actions = domain.actions();
        let mut noise = seed.child("noise").rng();
        let start = self.start.min(self.steps).min(actions.len());
        let mut batch = index::sample(&mut seed.child("start").rng(), actions.len(), start).into_vec();
        let mut steps = Vec::<Step>::new();
        let mut spent = 0.0;
        for round in 1.. {
            if batch.is_empty() && spent < self.budget {
                for _ in 0..self.batch.min(self.steps - steps.len()) {
                    batch.extend(optimizer.propose(1)?);
                }
            }
            if batch.is_empty() {
                break;
            }
            for action in batch.drain(..) {
                let taken = actions[action];
                let cost = domain.cost(taken, steps.last().map(|step| actions[step.action].point));
                optimizer.tell(
                    &Point::at(action),
                    truth[taken.point] + taken.noise_variance.sqrt() * normal::draw(&mut noise),
                )?;
                let (epsilon, f1) = self.accuracy(optimizer.means()?, domain, truth);
                steps.push(Step { action, round, cost, epsilon, f1 });
                spent += cost;
            }
            if self.refit.as_ref().is_some_and(|(_, every)| (round - 1).is_multiple_of(*every)) {
                optimizer.refit()?;
            }
        }
        Ok(steps)
    }

    /// Every rule is scored by the posterior mean alone, whatever sets it keeps, so that only its picks count.
    fn accuracy(&self, means: Option<Vec<f64>>, domain: &Domain, truth: &[f64]) -> (f64, Option<f64>) {
        let means = means.unwrap_or_else(|| vec![f64::NEG_INFINITY; truth.len()]);
        let Some(threshold) = self.goal.threshold() else {
            let mean = |point: usize| self.goal.sign() * means[point];
            let best = domain.goals().iter().copied().max_by(|&a, &b| mean(a).total_cmp(&mean(b))).unwrap_or_default();
            let value = |point: usize| self.goal.sign() * truth[point];
            return (max(domain.goals().iter().map(|&point| value(point))) - value(best), None);
        };
        let mut hits = 0.0;
        let mut misses = 0.0;
        let mut epsilon = 0.0f64;
        for &point in domain.goals() {
            let is_above = truth[point] > threshold;
            if (means[point] > threshold) == is_above {
                hits += f64::from(is_above);
            } else {
                (misses, epsilon) = (misses + 1.0, epsilon.max(2.0 * (truth[point] - threshold).abs()));
            }
        }
        (epsilon, Some(if misses == 0.0 { 1.0 } else { 2.0 * hits / (2.0 * hits + misses) }))
    }
}
