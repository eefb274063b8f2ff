//! Two-step look-ahead (Osborne, Garnett and Roberts 2009).

use calibo_base::{Result, component::Component, settings::within};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState, ei, rule::fantasies};
use crate::{
    numeric::{
        Rng,
        improvement::ln_improvements,
        summary::{max, mean},
    },
    problem::ProblemFeature,
};

/// EI(x), plus the expected best EI once x is measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TwoStep {
    /// How many possible results are simulated for each action.
    pub fantasies: usize,
    /// How many actions are scored.
    pub shortlist: usize,
    /// Whether the gain is divided by the cost.
    pub per_cost: bool,
}

impl Default for TwoStep {
    fn default() -> Self {
        Self { fantasies: 15, shortlist: 50, per_cost: false }
    }
}

impl Component for TwoStep {
    const NAME: &'static str = "two-step";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("fantasies", self.fantasies, 1..=10_000)?;
        within("shortlist", self.shortlist, 1..=1_000_000)
    }
}

impl Rule for TwoStep {
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::Optimum], self.per_cost)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, rng: &mut Rng) -> Result<Vec<f64>> {
        let now = ei::of_actions(context);
        let results = fantasies(self.fantasies);
        let shortlist = context.shortlist(&context.ln_per_cost(self.per_cost, now.clone()), self.shortlist, rng);
        let gains = context.score_only(&shortlist, |action| libm::exp(now[action]) + then(context, action, &results));
        Ok(context.per_cost(self.per_cost, gains))
    }
}

/// The best EI after `action`, averaged over its standardised `results`.
fn then(context: &RuleContext, action: usize, results: &[f64]) -> f64 {
    let belief = context.belief;
    let point = context.domain.actions()[action].point;
    let mut shifts = Vec::new();
    let result_sd = context.result_sd(action);
    belief.covariances(&[point], |_, row| shifts.extend(row.iter().map(|covariance| covariance / result_sd)));
    let left =
        |(other, shift): (usize, &f64)| (belief.variance()[other] - shift * shift).sqrt().max(1e-8 * belief.sd(other));
    let sds: Vec<f64> = shifts.iter().enumerate().map(left).collect();
    mean(results.iter().map(|result| {
        let moved = |other: usize| belief.mean()[other] + shifts[other] * result;
        let best = context.best.max(moved(point));
        let z: Vec<f64> = sds.iter().enumerate().map(|(other, sd)| (moved(other) - best) / sd).collect();
        libm::exp(max(ln_improvements(&z, &sds)))
    }))
}
