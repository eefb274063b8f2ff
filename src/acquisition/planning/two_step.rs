//! Two-step look-ahead (Osborne, Garnett and Roberts 2009).

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation, ei, rule::fantasies};
use crate::{
    acquisition::ei::ln_improvements,
    component::Component,
    error::Result,
    numeric::{
        Rng,
        summary::{max, mean},
    },
    problem::Twist,
    settings::within,
};

/// EI(x), plus the expected best EI once x is measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TwoStep {
    /// How many of an action's results are tried.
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
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum], self.per_cost)
    }

    fn scores(&self, situation: &Situation, _: &Memory, rng: &mut Rng) -> Result<Vec<f64>> {
        let (now, results) = (ei::of_actions(situation), fantasies(self.fantasies));
        let shortlist = situation.shortlist(&situation.ln_per_cost(self.per_cost, now.clone()), self.shortlist, rng);
        let gains =
            situation.score_only(&shortlist, |action| libm::exp(now[action]) + then(situation, action, &results));
        Ok(situation.per_cost(self.per_cost, gains))
    }
}

/// The best EI after `action`, averaged over its standardised `results`.
fn then(situation: &Situation, action: usize, results: &[f64]) -> f64 {
    let (belief, point, mut shifts) = (situation.belief, situation.domain.actions()[action].point, Vec::new());
    let result_sd = situation.result_sd(action);
    belief.covariances(&[point], |_, row| shifts.extend(row.iter().map(|covariance| covariance / result_sd)));
    let left =
        |(other, shift): (usize, &f64)| (belief.variance()[other] - shift * shift).sqrt().max(1e-8 * belief.sd(other));
    let sds: Vec<f64> = shifts.iter().enumerate().map(left).collect();
    mean(results.iter().map(|result| {
        let moved = |other: usize| belief.mean()[other] + shifts[other] * result;
        let best = situation.best.max(moved(point));
        let z: Vec<f64> = sds.iter().enumerate().map(|(other, sd)| (moved(other) - best) / sd).collect();
        libm::exp(max(ln_improvements(&z, &sds)))
    }))
}
