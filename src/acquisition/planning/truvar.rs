//! Truncated variance reduction (Bogunovic, Scarlett, Krause and Cevher 2016).

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation};
use crate::{
    component::Component,
    error::Result,
    numeric::{Rng, simd::vectorized, summary::max},
    problem::{Domain, Twist},
    settings::{positive, require, within},
    surrogate::gp::Belief,
};

/// The drop in Σ max(βσ², η²) over the open points, per unit cost. The defaults are calibo's choice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TruVar {
    /// η₁, the first epoch's target, in SDs of the prior.
    pub eta: f64,
    /// r, the factor of η from one epoch to the next.
    pub shrink: f64,
    /// δ: an epoch ends once √β·σ ≤ (1 + δ)·η on all open points.
    pub slack: f64,
    /// a in β = a·ln(|D|·t²). By default 0.5 for optimisation and 1 for level sets.
    pub scale: Option<f64>,
}

impl Default for TruVar {
    fn default() -> Self {
        Self { eta: 1.0, shrink: 0.1, slack: 0.0, scale: None }
    }
}

impl Component for TruVar {
    const NAME: &'static str = "truvar";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("eta", self.eta)?;
        positive("scale", self.scale.unwrap_or(1.0))?;
        within("shrink", self.shrink, 1e-6..=0.999)?;
        require("slack", self.slack >= 0.0, "not be negative")
    }
}

impl Rule for TruVar {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum, Twist::LevelSet, Twist::NoiseLevels, Twist::Fidelities], true)
    }

    fn review(&self, situation: &Situation, memory: &mut Memory) {
        memory.settle(situation, self.beta(situation.domain, situation.threshold, memory.epoch_start).sqrt());
        self.advance(situation, memory);
    }

    fn scores(&self, situation: &Situation, memory: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        // Within a batch the epoch can end too, but no point is closed before results are in.
        let mut memory = memory.clone();
        let (beta, eta) = self.advance(situation, &mut memory);
        let drops = variance_drops(situation.belief, situation.domain, &memory.open, eta * eta / beta);
        Ok(situation.per_cost(true, drops.into_iter().map(|drop| beta * drop).collect()))
    }
}

impl TruVar {
    /// β of the epoch that begins at `step`.
    pub(crate) fn beta(&self, domain: &Domain, threshold: Option<f64>, step: usize) -> f64 {
        let scale = self.scale.unwrap_or(if threshold.is_some() { 1.0 } else { 0.5 });
        scale * libm::log(domain.goals().len().max(2) as f64 * (step * step) as f64)
    }

    /// η after so many epochs, for a prior of this variance.
    pub(crate) fn target(&self, prior_variance: f64, epochs: usize) -> f64 {
        self.eta * prior_variance.sqrt() * libm::pow(self.shrink, epochs as f64)
    }

    /// Ends each epoch whose target is met, and gives β and η of the first that is not.
    fn advance(&self, situation: &Situation, memory: &mut Memory) -> (f64, f64) {
        let widest = max(memory.open.iter().map(|&point| situation.belief.sd(point)));
        loop {
            let beta = self.beta(situation.domain, situation.threshold, memory.epoch_start);
            let eta = self.target(situation.belief.prior().outputscale, memory.epochs);
            if memory.open.is_empty() || beta.sqrt() * widest > (1.0 + self.slack) * eta {
                return (beta, eta);
            }
            (memory.epochs, memory.epoch_start) = (memory.epochs + 1, situation.step);
        }
    }
}

/// By how much each action would lower Σ max(σ², `floor`) over `points`. A measurement lowers a
/// variance by the squared covariance over the variance of its result.
pub(crate) fn variance_drops(belief: &Belief, domain: &Domain, points: &[usize], floor: f64) -> Vec<f64> {
    // A point's first action is in the first layer, its second in the next, and so on, so that a layer is one vector.
    let (count, variance) = (domain.points().count(), belief.variance());
    let (mut depths, mut precisions, mut places) = (vec![0; count], Vec::new(), Vec::new());
    for action in domain.actions() {
        let place = depths[action.point] * count + action.point;
        depths[action.point] += 1;
        precisions.resize(precisions.len().max(depths[action.point] * count), 0.0);
        precisions[place] = belief.result_variance(action.point, action.noise_variance).recip();
        places.push(place);
    }
    let uncertain: Vec<usize> = points.iter().copied().filter(|&point| variance[point] > floor).collect();
    let mut drops = vec![0.0; precisions.len()];
    belief.covariances(&uncertain, |point, covariances| {
        let excess = variance[point] - floor;
        vectorized!(_simd => for (drops, precisions) in drops.chunks_mut(count).zip(precisions.chunks(count)) {
            for ((sum, precision), covariance) in drops.iter_mut().zip(precisions).zip(covariances) {
                let drop = covariance * covariance * precision;
                *sum += if drop < excess { drop } else { excess };
            }
        });
    });
    places.into_iter().map(|place| drops[place]).collect()
}
