//! Truncated variance reduction (Bogunovic, Scarlett, Krause and Cevher 2016).

use calibo_base::{
    Result,
    component::Component,
    settings::{positive, require, within},
};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{
    numeric::{Rng, simd::vectorized, summary::max},
    problem::{Domain, ProblemFeature},
    surrogate::gp::Belief,
};

/// The drop in Σ max(βσ², η²) over the open points, per unit cost. The defaults are calibo's choice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TruVar {
    /// η₁, the first epoch's target, in SDs of the prior.
    pub eta: f64,
    /// r, the factor by which η shrinks from one epoch to the next.
    pub shrink: f64,
    /// δ: an epoch ends once √β·σ ≤ (1 + δ)·η on all open points.
    pub slack: f64,
    /// The factor a in β = a·ln(|D|·t²). The default is 0.5 for optimisation and 1 for level sets.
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
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(
            Self::NAME,
            &[
                ProblemFeature::Optimum,
                ProblemFeature::LevelSet,
                ProblemFeature::NoiseLevels,
                ProblemFeature::Fidelities,
            ],
            true,
        )
    }

    fn review(&self, context: &RuleContext, state: &mut RuleState) {
        state.settle(context, self.beta(context.domain, context.threshold, state.epoch_start).sqrt());
        self.advance(context, state);
    }

    fn goes_on(&self) -> bool {
        true
    }

    fn scores(&self, context: &RuleContext, state: &RuleState, _: &mut Rng) -> Result<Vec<f64>> {
        // Within a batch the epoch can end too, but no point is closed before results are in.
        let mut state = state.clone();
        let (beta, eta) = self.advance(context, &mut state);
        let drops = variance_drops(context.belief, context.domain, &state.open, eta * eta / beta);
        Ok(context.per_cost(true, drops.into_iter().map(|drop| beta * drop).collect()))
    }
}

impl TruVar {
    /// β of the epoch that begins at `step`.
    pub(crate) fn beta(&self, domain: &Domain, threshold: Option<f64>, step: usize) -> f64 {
        let scale = self.scale.unwrap_or(if threshold.is_some() { 1.0 } else { 0.5 });
        scale * libm::log(domain.goals().len().max(2) as f64 * (step * step) as f64)
    }

    /// The target η after `epochs` epochs.
    pub(crate) fn target(&self, prior_variance: f64, epochs: usize) -> f64 {
        self.eta * prior_variance.sqrt() * libm::pow(self.shrink, epochs as f64)
    }

    /// Ends each epoch whose target is met, and returns β and η of the first epoch that is still unfinished.
    fn advance(&self, context: &RuleContext, state: &mut RuleState) -> (f64, f64) {
        let widest = max(state.open.iter().map(|&point| context.belief.sd(point)));
        loop {
            let beta = self.beta(context.domain, context.threshold, state.epoch_start);
            let eta = self.target(context.belief.prior().outputscale, state.epochs);
            if state.open.is_empty() || beta.sqrt() * widest > (1.0 + self.slack) * eta {
                return (beta, eta);
            }
            (state.epochs, state.epoch_start) = (state.epochs + 1, context.step);
        }
    }
}

/// By how much each action would lower Σ max(σ², `floor`) over `points`. A measurement lowers a
/// variance by the squared covariance, divided by the variance of the measurement's result.
pub(crate) fn variance_drops(belief: &Belief, domain: &Domain, points: &[usize], floor: f64) -> Vec<f64> {
    // Layer k holds the kth action of every point, so that each layer can be processed as one vector.
    let count = domain.points().count();
    let variance = belief.variance();
    let mut depths = vec![0; count];
    let mut precisions = Vec::new();
    let mut places = Vec::new();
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
