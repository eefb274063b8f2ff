//! A campaign against a known function, scored after every measurement.

use rand::seq::index;

use super::Campaign;
use crate::{
    acquisition::planning::Rule,
    error::Result,
    numeric::{Seed, normal, summary::max},
    problem::{Domain, Goal},
    settings::require,
    surrogate::{Gp, gp::Hyperparameters},
};

/// The settings of a simulated campaign.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Simulation {
    /// What is sought.
    pub goal: Goal,
    /// The prior, until the first refit.
    pub prior: Hyperparameters,
    /// A GP that chooses the kernel anew, and after how many rounds it does.
    pub refit: Option<(Gp, usize)>,
    /// How many random actions form the first round. The seed alone picks them.
    pub start: usize,
    /// How many actions each later round has.
    pub batch: usize,
    /// The most measurements, those of the start included.
    pub steps: usize,
    /// No round begins once so much is spent.
    pub budget: f64,
    /// Whether an action may be taken again.
    pub repeats: bool,
}

/// One measurement, and how good the answer is after it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The action's index in the domain.
    pub action: usize,
    /// From 1.
    pub round: usize,
    /// What it cost, travel included.
    pub cost: f64,
    /// The answer is ε-accurate for every ε above this. For optimisation it is the regret of the recommendation;
    /// for a level set, twice the largest distance from the threshold of a point that is classed wrongly.
    pub epsilon: f64,
    /// For a level set, F1 with "above" as the positive class; 1 if that class is rightly found empty.
    pub f1: Option<f64>,
}

impl Simulation {
    /// `steps` measurements, one at a time, under a fixed prior.
    pub fn new(goal: Goal, prior: Hyperparameters, steps: usize) -> Self {
        Self { goal, prior, refit: None, start: 0, batch: 1, steps, budget: f64::INFINITY, repeats: false }
    }

    /// Measures `truth`, one value per point, with each action's noise. It ends early if the campaign does.
    pub fn run(&self, domain: &Domain, truth: &[f64], rule: &dyn Rule, seed: Seed) -> Result<Vec<Step>> {
        require("truth", truth.len() == domain.points().count(), "hold one value per point")?;
        require("batch", self.batch > 0, "be above zero")?;
        let mut campaign = Campaign::new(domain, self.goal, self.prior.clone(), rule, seed)?.with_repeats(self.repeats);
        let (actions, mut noise) = (domain.actions(), seed.child("noise").rng());
        let start = self.start.min(self.steps).min(actions.len());
        let mut batch = index::sample(&mut seed.child("start").rng(), actions.len(), start).into_vec();
        let (mut steps, mut spent) = (Vec::<Step>::new(), 0.0);
        for round in 1.. {
            if batch.is_empty() && spent < self.budget {
                for _ in 0..self.batch.min(self.steps - steps.len()) {
                    batch.extend(campaign.propose()?);
                }
            }
            if batch.is_empty() {
                break;
            }
            for action in batch.drain(..) {
                let taken = actions[action];
                let cost = domain.cost(taken, steps.last().map(|step| actions[step.action].point));
                campaign.record(action, truth[taken.point] + taken.noise_variance.sqrt() * normal::draw(&mut noise))?;
                let (epsilon, f1) = self.accuracy(&campaign, domain, truth);
                steps.push(Step { action, round, cost, epsilon, f1 });
                spent += cost;
            }
            if let Some((gp, _)) = self.refit.as_ref().filter(|(_, every)| (round - 1).is_multiple_of(*every)) {
                campaign.refit(gp)?;
            }
        }
        Ok(steps)
    }

    fn accuracy(&self, campaign: &Campaign, domain: &Domain, truth: &[f64]) -> (f64, Option<f64>) {
        let Some(threshold) = self.goal.threshold() else {
            let value = |point: usize| self.goal.sign() * truth[point];
            return (max(domain.goals().iter().map(|&point| value(point))) - value(campaign.recommendation()), None);
        };
        let (above, mut hits, mut misses, mut epsilon) = (campaign.above(), 0.0, 0.0, 0.0f64);
        for &point in domain.goals() {
            let is_above = truth[point] > threshold;
            if above.binary_search(&point).is_ok() == is_above {
                hits += f64::from(is_above);
            } else {
                (misses, epsilon) = (misses + 1.0, epsilon.max(2.0 * (truth[point] - threshold).abs()));
            }
        }
        (epsilon, Some(if misses == 0.0 { 1.0 } else { 2.0 * hits / (2.0 * hits + misses) }))
    }
}
