//! What a rule is, and what it may look at.

use rand::seq::SliceRandom;

use crate::{
    error::{Error, Result},
    numeric::{Rng, normal, summary::max},
    problem::{Domain, Twist},
    surrogate::gp::Belief,
};

/// A way to choose the next action.
pub trait Rule: Send + Sync {
    /// Its name, and the twists that it can follow.
    fn abilities(&self) -> Abilities;

    /// Settles points once new results are in. It is not called between the picks of a batch.
    fn review(&self, _situation: &Situation, _memory: &mut Memory) {}

    /// A score for every action. The largest is picked, and ties are broken at random.
    fn scores(&self, situation: &Situation, memory: &Memory, rng: &mut Rng) -> Result<Vec<f64>>;
}

/// What a rule can do.
#[derive(Debug, Clone)]
pub struct Abilities {
    name: &'static str,
    twists: Vec<Twist>,
}

impl Abilities {
    /// The rule `name` follows `twists`, and costs too if `weighs_costs`.
    pub fn new(name: &'static str, twists: &[Twist], weighs_costs: bool) -> Self {
        Self { name, twists: twists.iter().copied().chain(weighs_costs.then_some(Twist::Costs)).collect() }
    }

    /// Whether the rule follows `twist`.
    pub fn has(&self, twist: Twist) -> bool {
        self.twists.contains(&twist)
    }

    /// Refuses, by name, the first of `twists` that the rule lacks. Costs it may ignore.
    pub fn check(&self, twists: &[Twist]) -> Result<()> {
        match twists.iter().find(|&&twist| twist != Twist::Costs && !self.has(twist)) {
            Some(twist) => {
                Err(Error::input(format!("`{}` does not support {twist}", self.name))
                    .hint("`truvar` supports every twist"))
            }
            None => Ok(()),
        }
    }
}

/// What is known before a pick.
#[non_exhaustive]
pub struct Situation<'a> {
    /// The model, with the variances that the pending measurements will leave.
    pub belief: &'a Belief<'a>,
    /// The points and the actions.
    pub domain: &'a Domain,
    /// h, if the goal is a level set.
    pub threshold: Option<f64>,
    /// t, which is 1 for the first measurement.
    pub step: usize,
    /// The largest mean among the measured points that count towards the goal; without any, the prior's.
    pub best: f64,
    /// What each action costs now.
    pub costs: Vec<f64>,
    /// Whether each action may be picked.
    pub available: &'a [bool],
}

/// What a rule carries from step to step.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Memory {
    /// M: the points that are still in question. The search ends when there are none.
    pub open: Vec<usize>,
    /// The points that were settled as above the threshold.
    pub above: Vec<usize>,
    /// How many epochs have ended.
    pub epochs: usize,
    /// The step that the present epoch began at.
    pub epoch_start: usize,
}

impl Memory {
    pub(crate) fn new(domain: &Domain) -> Self {
        Self { open: domain.goals().to_vec(), above: Vec::new(), epochs: 0, epoch_start: 1 }
    }

    /// Closes the points whose bounds μ ± `width`·σ exclude the threshold, or else the maximum.
    pub(super) fn settle(&mut self, situation: &Situation, width: f64) {
        let bound =
            |point: usize, side: f64| situation.belief.mean()[point] + side * width * situation.belief.sd(point);
        if let Some(threshold) = situation.threshold {
            self.above.extend(self.open.extract_if(.., |point| bound(*point, -1.0) > threshold));
        }
        let bar = situation.threshold.unwrap_or_else(|| max(self.open.iter().map(|&point| bound(point, -1.0))));
        self.open.retain(|&point| bound(point, 1.0) >= bar);
    }
}

impl Situation<'_> {
    /// Scores each action by its point's μ and σ alone.
    pub(super) fn pointwise(&self, score: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let at = |point: usize| score(self.belief.mean()[point], self.belief.sd(point));
        self.domain.actions().iter().map(|action| at(action.point)).collect()
    }

    /// |μ − h|.
    pub(super) fn margin(&self, mean: f64) -> f64 {
        (mean - self.threshold.unwrap_or_default()).abs()
    }

    /// The SD of an action's result.
    pub(super) fn result_sd(&self, action: usize) -> f64 {
        let action = self.domain.actions()[action];
        self.belief.result_variance(action.point, action.noise_variance).sqrt()
    }

    /// Gains per unit cost, if `is_asked`.
    pub(super) fn per_cost(&self, is_asked: bool, gains: Vec<f64>) -> Vec<f64> {
        if is_asked {
            gains.iter().zip(&self.costs).map(|(&gain, &cost)| per_cost(gain, cost)).collect()
        } else {
            gains
        }
    }

    /// The same for the logarithms of gains.
    pub(super) fn ln_per_cost(&self, is_asked: bool, mut ln_gains: Vec<f64>) -> Vec<f64> {
        if is_asked {
            ln_gains.iter_mut().zip(&self.costs).for_each(|(gain, &cost)| *gain -= libm::log(cost));
        }
        ln_gains
    }

    /// At most `count` available actions that are worth a costly score: half lead in `promise`, and half are random.
    pub(super) fn shortlist(&self, promise: &[f64], count: usize, rng: &mut Rng) -> Vec<usize> {
        let mut actions: Vec<usize> = (0..promise.len()).filter(|&action| self.available[action]).collect();
        if actions.len() > count {
            actions.sort_by(|&a, &b| promise[b].total_cmp(&promise[a]));
            actions[count.div_ceil(2)..].shuffle(rng);
            actions.truncate(count);
        }
        actions
    }

    /// A score for each of `shortlist`, and the lowest for all other actions.
    pub(super) fn score_only(&self, shortlist: &[usize], mut score: impl FnMut(usize) -> f64) -> Vec<f64> {
        let mut scores = vec![f64::NEG_INFINITY; self.costs.len()];
        shortlist.iter().for_each(|&action| scores[action] = score(action));
        scores
    }
}

/// A sampled gain can come out negative. Dividing that by the cost would favour the dearer action.
fn per_cost(gain: f64, cost: f64) -> f64 {
    if gain >= 0.0 { gain / cost } else { gain * cost }
}

/// Standardised results that stand for equal shares of the probability.
pub(super) fn fantasies(count: usize) -> Vec<f64> {
    (0..count).map(|i| normal::quantile((i as f64 + 0.5) / count as f64)).collect()
}

#[cfg(test)]
mod tests {
    use super::per_cost;

    #[test]
    fn n11_of_equal_gains_the_cheaper_wins_whatever_their_sign() {
        assert!([-0.3, 0.3].iter().all(|&gain| per_cost(gain, 1.0) > per_cost(gain, 10.0)));
    }
}
