//! What a rule is, and what it may look at.

use calibo_base::{Error, Result};
use rand::seq::SliceRandom;

use crate::{
    numeric::{Rng, normal, summary::max},
    problem::{Domain, ProblemFeature},
    surrogate::gp::Belief,
};

/// A way to choose the next action.
pub trait Rule: Send + Sync {
    /// The rule's name, and the problem features that it supports.
    fn capabilities(&self) -> Capabilities;

    /// Updates the rule's state once new results are in. It is not called between the picks of a batch.
    fn review(&self, _context: &RuleContext, _state: &mut RuleState) {}

    /// Whether a simulation goes on once every point is settled: by the straddle rule, or by UCB for an optimum.
    fn goes_on(&self) -> bool {
        false
    }

    /// A score for every action. The largest is picked, and ties are broken at random.
    fn scores(&self, context: &RuleContext, state: &RuleState, rng: &mut Rng) -> Result<Vec<f64>>;
}

/// What a rule can do.
#[derive(Debug, Clone)]
pub struct Capabilities {
    name: &'static str,
    features: Vec<ProblemFeature>,
}

impl Capabilities {
    /// Declares that the rule `name` supports `features`, and also costs if `weighs_costs` is true.
    pub fn new(name: &'static str, features: &[ProblemFeature], weighs_costs: bool) -> Self {
        Self { name, features: features.iter().copied().chain(weighs_costs.then_some(ProblemFeature::Costs)).collect() }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    /// Whether the rule supports `feature`.
    pub fn has(&self, feature: ProblemFeature) -> bool {
        self.features.contains(&feature)
    }

    /// Fails with the name of the first of `features` that the rule lacks. A rule is allowed to ignore costs.
    pub fn check(&self, features: &[ProblemFeature]) -> Result<()> {
        match features.iter().find(|&&feature| feature != ProblemFeature::Costs && !self.has(feature)) {
            Some(feature) => {
                let cure = match feature {
                    ProblemFeature::Target | ProblemFeature::SeveralObjectives => "`ei` does",
                    _ => "`truvar` supports level sets, costs, noise levels and fidelities",
                };
                Err(Error::input(format!("`{}` does not support {feature}", self.name)).hint(cure))
            }
            None => Ok(()),
        }
    }
}

/// What is known before a pick.
pub struct RuleContext<'a> {
    /// The model, with the variances that the pending measurements will leave.
    pub belief: &'a Belief,
    /// The points and the actions.
    pub domain: &'a Domain,
    /// The threshold h, if the goal is a level set.
    pub threshold: Option<f64>,
    /// The step t, which is 1 for the first measurement.
    pub step: usize,
    /// The largest mean among the measured points that count towards the goal, or the prior mean if there are none.
    pub best: f64,
    /// What each action costs now.
    pub costs: Vec<f64>,
    /// Whether each action may be picked.
    pub available: &'a [bool],
}

/// What a rule carries from step to step.
#[derive(Debug, Clone, PartialEq)]
pub struct RuleState {
    /// The set M of points that are still undecided. The search ends when it is empty.
    pub open: Vec<usize>,
    /// The points that were settled as above the threshold.
    pub above: Vec<usize>,
    /// How many epochs have ended.
    pub epochs: usize,
    /// The step that the present epoch began at.
    pub epoch_start: usize,
}

impl RuleState {
    pub(crate) fn new(domain: &Domain) -> Self {
        Self { open: domain.goals().to_vec(), above: Vec::new(), epochs: 0, epoch_start: 1 }
    }

    /// Closes each point whose bounds μ ± `width`·σ show its side of the threshold, or that it is not the maximum.
    pub(super) fn settle(&mut self, context: &RuleContext, width: f64) {
        let bound = |point: usize, side: f64| context.belief.mean()[point] + side * width * context.belief.sd(point);
        if let Some(threshold) = context.threshold {
            self.above.extend(self.open.extract_if(.., |point| bound(*point, -1.0) > threshold));
        }
        let bar = context.threshold.unwrap_or_else(|| max(self.open.iter().map(|&point| bound(point, -1.0))));
        self.open.retain(|&point| bound(point, 1.0) >= bar);
    }
}

impl RuleContext<'_> {
    /// Scores each action by its point's μ and σ alone.
    pub(super) fn pointwise(&self, score: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let at = |point: usize| score(self.belief.mean()[point], self.belief.sd(point));
        self.domain.actions().iter().map(|action| at(action.point)).collect()
    }

    /// The SD of an action's result.
    pub(super) fn result_sd(&self, action: usize) -> f64 {
        let action = self.domain.actions()[action];
        self.belief.result_variance(action.point, action.noise_variance).sqrt()
    }

    /// Converts gains to gains per unit cost, if `is_asked`.
    pub(super) fn per_cost(&self, is_asked: bool, gains: Vec<f64>) -> Vec<f64> {
        if is_asked {
            gains.iter().zip(&self.costs).map(|(&gain, &cost)| per_cost(gain, cost)).collect()
        } else {
            gains
        }
    }

    /// Like `per_cost`, for the logarithms of gains.
    pub(super) fn ln_per_cost(&self, is_asked: bool, mut ln_gains: Vec<f64>) -> Vec<f64> {
        if is_asked {
            ln_gains.iter_mut().zip(&self.costs).for_each(|(gain, &cost)| *gain -= libm::log(cost));
        }
        ln_gains
    }

    /// Picks at most `count` available actions to score in full: half with the highest `promise`, and half at random.
    pub(super) fn shortlist(&self, promise: &[f64], count: usize, rng: &mut Rng) -> Vec<usize> {
        let mut actions: Vec<usize> = (0..promise.len()).filter(|&action| self.available[action]).collect();
        if actions.len() > count {
            actions.sort_by(|&a, &b| promise[b].total_cmp(&promise[a]));
            actions[count.div_ceil(2)..].shuffle(rng);
            actions.truncate(count);
        }
        actions
    }

    /// Scores the actions in `shortlist`, and gives all others −∞.
    pub(super) fn score_only(&self, shortlist: &[usize], mut score: impl FnMut(usize) -> f64) -> Vec<f64> {
        let mut scores = vec![f64::NEG_INFINITY; self.costs.len()];
        shortlist.iter().for_each(|&action| scores[action] = score(action));
        scores
    }
}

/// A sampled gain can be negative. It is then multiplied by the cost, since dividing would favour the dearer action.
fn per_cost(gain: f64, cost: f64) -> f64 {
    if gain >= 0.0 { gain / cost } else { gain * cost }
}

/// `count` equally likely standardised results: evenly spaced quantiles of the standard normal.
pub(super) fn fantasies(count: usize) -> Vec<f64> {
    (0..count).map(|i| normal::quantile((i as f64 + 0.5) / count as f64)).collect()
}

#[cfg(test)]
mod tests {
    use super::per_cost;

    #[test]
    fn of_equal_gains_the_cheaper_wins_whatever_their_sign() {
        assert!([-0.3, 0.3].iter().all(|&gain| per_cost(gain, 1.0) > per_cost(gain, 10.0)));
    }
}
