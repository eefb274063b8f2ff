//! Max-value entropy search (Wang and Jegelka 2017).

use calibo_base::{Result, component::Component, settings::within};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState};
use crate::{
    numeric::{
        Rng,
        improvement::tail_factor,
        normal,
        summary::{self, max},
    },
    problem::ProblemFeature,
};

/// The logarithm of the mean of γφ(γ)/2Φ(γ) − ln Φ(γ) over sampled maxima y*, with γ = (y* − μ)/σ.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MaxValueEntropy {
    /// How many maxima y* are sampled.
    pub maxima: usize,
    /// Whether the gain is divided by the cost.
    pub per_cost: bool,
}

impl Default for MaxValueEntropy {
    fn default() -> Self {
        Self { maxima: 10, per_cost: false }
    }
}

impl Component for MaxValueEntropy {
    const NAME: &'static str = "mes";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("maxima", self.maxima, 1..=100_000)
    }
}

impl Rule for MaxValueEntropy {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::Optimum], self.per_cost)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, rng: &mut Rng) -> Result<Vec<f64>> {
        // The gain ignores noise, so a maximum within the noise of the best mean would call for endless replicates.
        let noise_sd = context.belief.prior().noise_variance.sqrt();
        let least = if noise_sd > 0.0 { context.best + 2.0 * noise_sd } else { f64::NEG_INFINITY };
        let mut maximum = || {
            let values = context.belief.draw(rng);
            max(context.domain.goals().iter().map(|&point| values[point])).max(least)
        };
        let maxima: Vec<f64> = (0..self.maxima).map(|_| maximum()).collect();
        let gains = context.pointwise(|mean, sd| {
            let terms: Vec<f64> = maxima.iter().map(|top| ln_information((top - mean) / sd)).collect();
            let largest = max(terms.iter().copied());
            largest + libm::log(summary::mean(terms.iter().map(|term| libm::exp(term - largest))))
        });
        Ok(context.ln_per_cost(self.per_cost, gains))
    }
}

/// Beyond this |γ|, Φ(−|γ|) is computed from its ratio to φ(γ), which doesn't underflow.
const TAIL: f64 = 8.0;

/// ln(γφ(γ)/2Φ(γ) − ln Φ(γ)).
fn ln_information(gamma: f64) -> f64 {
    let t = gamma.abs();
    if t < TAIL {
        let ln_cdf = if gamma > 0.0 { libm::log1p(-normal::cdf(-gamma)) } else { libm::log(normal::cdf(gamma)) };
        return libm::log(0.5 * gamma * libm::exp(normal::ln_pdf(gamma) - ln_cdf) - ln_cdf);
    }
    let shortfall = tail_factor(t);
    let ratio = (1.0 - shortfall) / t;
    if gamma > 0.0 {
        return normal::ln_pdf(t) + libm::log(0.5 * t + ratio);
    }
    libm::log(normal::LN_SQRT_TAU - libm::log(ratio) - 0.5 * t * shortfall / ratio)
}

#[cfg(test)]
mod tests {
    use super::ln_information;

    /// The expected values come from mpmath, at 600 digits.
    #[test]
    fn the_gain_stays_positive_and_ordered_far_into_both_tails() {
        for (gamma, exact) in [
            (-40.0, 1.4131955256504336),
            (-8.5, 0.9498672068241872),
            (-3.0, 0.5206244020156597),
            (0.5, -0.7007026035249592),
            (7.5, -27.687825233769896),
            (12.0, -71.11347895936676),
            (45.0, -1010.3044365436123),
        ] {
            assert!((ln_information(gamma) - exact).abs() < 1e-9, "γ = {gamma}");
        }
        let gains: Vec<f64> = (-600..600).map(|step| ln_information(f64::from(step) / 10.0)).collect();
        assert!(gains.is_sorted_by(|a, b| a > b) && ln_information(12.0).exp() > 0.0);
    }
}
