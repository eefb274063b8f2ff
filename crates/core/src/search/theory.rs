//! Calculators for TruVaR's guarantees (Bogunovic et al. 2016, as Scarlett's lecture states them).
//!
//! γ_T and C* are optima over sets of measurements. Both are estimated greedily here.

use std::f64::consts::E;

use calibo_base::{
    Error, Result,
    settings::{positive, require},
};

use crate::{
    acquisition::planning::{TruVar, variance_drops},
    numeric::{Points, summary::max},
    problem::{Domain, Goal},
    surrogate::gp::{Belief, Hyperparameters},
};

const MAX_MEASUREMENTS: usize = 5000;

/// A lower and an upper bound on the maximum information gain γ_T.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct InformationGain {
    /// The lower bound: the gain of T greedily chosen measurements, in nats.
    pub greedy: f64,
    /// The upper bound, `greedy` / (1 − 1/e). It holds because the gain is submodular.
    pub bound: f64,
}

/// Bounds the information that `steps` measurements with this noise variance can give about the function.
pub fn information_gain(
    points: &Points,
    prior: &Hyperparameters,
    noise_variance: f64,
    steps: usize,
) -> Result<InformationGain> {
    positive("noise_variance", noise_variance + prior.noise_variance)?;
    let mut belief = Belief::new(prior.clone(), points)?;
    let mut greedy = 0.0;
    for _ in 0..steps {
        let Some(point) = largest(belief.variance()) else { break };
        greedy += 0.5 * libm::log1p(belief.variance()[point] / (noise_variance + prior.noise_variance));
        belief.plan(point, noise_variance);
    }
    Ok(InformationGain { greedy, bound: greedy / (1.0 - E.recip()) })
}

/// The size and the cost of a set of measurements.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct MeasurementCost {
    /// How many there are.
    pub measurements: usize,
    /// Their total cost, not counting travel.
    pub cost: f64,
}

/// An upper bound on C*(ξ, M), the cost of bringing σ down to `xi` on all of `set`. Actions may be repeated.
pub fn shrinking_cost(domain: &Domain, prior: &Hyperparameters, xi: f64, set: &[usize]) -> Result<MeasurementCost> {
    positive("xi", xi)?;
    require("set", set.iter().all(|&point| point < domain.points().count()), "hold points of the domain")?;
    let mut belief = Belief::new(prior.clone(), domain.points())?;
    let mut spent = MeasurementCost::default();
    while set.iter().any(|&point| belief.variance()[point] > xi * xi) {
        let drops = variance_drops(&belief, domain, set, xi * xi);
        let rates: Vec<f64> = drops.iter().zip(domain.actions()).map(|(drop, action)| drop / action.cost).collect();
        let Some(best) = largest(&rates).filter(|_| spent.measurements < MAX_MEASUREMENTS) else {
            return Err(Error::input(format!("{MAX_MEASUREMENTS} measurements do not bring σ down to {xi}"))
                .hint("ask for less accuracy, or offer a level with less noise"));
        };
        let action = domain.actions()[best];
        belief.plan(action.point, action.noise_variance);
        spent = MeasurementCost { measurements: spent.measurements + 1, cost: spent.cost + action.cost };
    }
    Ok(spent)
}

/// C_ε: the sum, over the epochs i with 4η₍ᵢ₋₁₎ > ε, of C*(η₍ᵢ₎/√β₍ᵢ₎, M̄₍ᵢ₋₁₎)·ln(|M̄₍ᵢ₋₁₎|·β₍ᵢ₎/η₍ᵢ₎²).
///
/// M̄₍₀₎ is the whole domain, and M̄₍ᵢ₎ holds the points whose `truth` is within 4η₍ᵢ₎ of the best, or within 2η₍ᵢ₎ of the
/// threshold. β₍ᵢ₎ is the rule's own, with epoch lengths taken from C*. The theorem asks for a larger β.
pub fn sufficient_cost(
    domain: &Domain,
    prior: &Hyperparameters,
    truth: &[f64],
    goal: Goal,
    rule: &TruVar,
    epsilon: f64,
) -> Result<f64> {
    positive("epsilon", epsilon)?;
    require("truth", truth.len() == domain.points().count(), "hold one value per point")?;
    let best = max(domain.goals().iter().map(|&point| goal.sign() * truth[point]));
    let mut outer = domain.goals().to_vec();
    let mut step = 1;
    let mut total = 0.0;
    for epoch in 0.. {
        let eta = rule.target(prior.outputscale, epoch);
        let beta = rule.beta(domain, goal.threshold(), step);
        let spent = shrinking_cost(domain, prior, eta / beta.sqrt(), &outer)?;
        total += spent.cost * libm::log(outer.len() as f64 * beta * prior.outputscale / (eta * eta));
        step += spent.measurements;
        outer.retain(|&point| match goal.threshold() {
            Some(threshold) => (truth[point] - threshold).abs() <= 2.0 * eta,
            None => goal.sign() * truth[point] >= best - 4.0 * eta,
        });
        if 4.0 * eta <= epsilon || outer.is_empty() {
            break;
        }
    }
    Ok(total)
}

/// The first corollary, up to its hidden factors: T = σ²γ/ε² + C₁γ/σ², for a prior of variance 1.
pub fn truvar_steps(gamma: f64, noise_variance: f64, epsilon: f64) -> f64 {
    noise_variance * gamma / (epsilon * epsilon) + c1(noise_variance) * gamma / noise_variance
}

/// GP-UCB's counterpart: T = C₁γ/ε².
pub fn ucb_steps(gamma: f64, noise_variance: f64, epsilon: f64) -> f64 {
    c1(noise_variance) * gamma / (epsilon * epsilon)
}

/// The second corollary: the index and the value of the smallest c(k)·T*(k). Each of `levels` is a tuple of γ, the
/// noise variance and the cost.
pub fn best_level(levels: &[(f64, f64, f64)], epsilon: f64) -> Option<(usize, f64)> {
    let costs = levels.iter().map(|&(gamma, noise_variance, cost)| cost * truvar_steps(gamma, noise_variance, epsilon));
    costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
}

fn c1(noise_variance: f64) -> f64 {
    libm::log1p(noise_variance.recip()).recip()
}

fn largest(values: &[f64]) -> Option<usize> {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b]))
}
