//! GLASSES (González, Osborne and Lawrence 2016).

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Abilities, Memory, Rule, Situation, ei};
use crate::{
    component::Component,
    error::Result,
    numeric::{
        Rng,
        cholesky::semidefinite_factor,
        normal,
        simd::vectorized,
        summary::{max, mean},
    },
    problem::Twist,
    settings::within,
};

/// The expected improvement of the best among x and the points that are predicted to follow it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Glasses {
    /// How many points, x among them.
    pub horizon: usize,
    /// How many functions are sampled at them.
    pub samples: usize,
    /// How many actions are scored.
    pub shortlist: usize,
    /// Whether the gain is divided by the cost.
    pub per_cost: bool,
}

impl Default for Glasses {
    fn default() -> Self {
        Self { horizon: 5, samples: 2000, shortlist: 50, per_cost: false }
    }
}

impl Component for Glasses {
    const NAME: &'static str = "glasses";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("horizon", self.horizon, 1..=100)?;
        within("samples", self.samples, 1..=1_000_000)?;
        within("shortlist", self.shortlist, 1..=1_000_000)
    }
}

impl Rule for Glasses {
    fn abilities(&self) -> Abilities {
        Abilities::new(Self::NAME, &[Twist::Optimum], self.per_cost)
    }

    fn scores(&self, situation: &Situation, _: &Memory, rng: &mut Rng) -> Result<Vec<f64>> {
        let improvements = ei::of_actions(situation);
        let shortlist =
            situation.shortlist(&situation.ln_per_cost(self.per_cost, improvements.clone()), self.shortlist, rng);
        let mut normals = vec![0.0; self.samples * self.horizon];
        vectorized!(_simd => normal::fill(rng, &mut normals));
        let mut forecast = Penalisation::new(situation, &improvements, &shortlist);
        let gains = situation.score_only(&shortlist, |action| {
            let mut sequence = forecast.sequence(action, self.horizon);
            // In order of EI, sequences with the same leaders give them the same random numbers. If they then tie, the
            // one that begins best wins, or else the rule would put the good points off for ever.
            sequence.sort_by(|&a, &b| improvements[b].total_cmp(&improvements[a]));
            let points: Vec<usize> = sequence.iter().map(|&action| situation.domain.actions()[action].point).collect();
            joint_improvement(situation, &points, normals.chunks(self.horizon)) + 1e-6 * libm::exp(improvements[action])
        });
        Ok(situation.per_cost(self.per_cost, gains))
    }
}

/// E[(max f − best)⁺] over `points`.
fn joint_improvement<'a>(situation: &Situation, points: &[usize], normals: impl Iterator<Item = &'a [f32]>) -> f64 {
    let belief = situation.belief;
    let factor = semidefinite_factor(points.len(), |i, j| belief.covariance(points[i], points[j]));
    mean(normals.map(|normals| {
        let deviation = |row: &[f64]| row.iter().zip(normals).map(|(l, &z)| l * f64::from(z)).sum::<f64>();
        let top = max(points.iter().zip(&factor).map(|(&point, row)| belief.mean()[point] + deviation(row)));
        (top - situation.best).max(0.0)
    }))
}

/// Local penalisation (González, Dai, Hennig and Lawrence 2016): a pick discounts EI elsewhere by the chance
/// that, with slopes of at most L, the maximum is too far above it to lie so near.
struct Penalisation<'a> {
    situation: &'a Situation<'a>,
    /// EI of each available action, over the largest.
    appeal: Vec<f64>,
    /// L, per lengthscale.
    slope: f64,
    discounts: HashMap<usize, Vec<f64>>,
}

impl<'a> Penalisation<'a> {
    fn new(situation: &'a Situation, ln_improvements: &[f64], shortlist: &[usize]) -> Self {
        let (belief, actions, largest) = (situation.belief, situation.domain.actions(), max(ln_improvements.to_vec()));
        let rise = |a: usize, b: usize| {
            (belief.mean()[a] - belief.mean()[b]).abs() / belief.squared_distance(a, b).sqrt().max(1e-6)
        };
        let steepest = |&action: &usize| max(actions.iter().map(|other| rise(actions[action].point, other.point)));
        // While the mean is still flat, the prior's typical slope stands in.
        let slope = max(shortlist.iter().map(steepest)).max(belief.prior().outputscale.sqrt());
        let appeal = |(gain, &is_available): (&f64, &bool)| if is_available { libm::exp(gain - largest) } else { 0.0 };
        let appeal = ln_improvements.iter().zip(situation.available).map(appeal).collect();
        Self { situation, appeal, slope, discounts: HashMap::new() }
    }

    /// `first`, and the actions that would follow it.
    fn sequence(&mut self, first: usize, length: usize) -> Vec<usize> {
        let (Situation { belief, best, .. }, actions) = (self.situation, self.situation.domain.actions());
        let (mut appeal, mut sequence) = (self.appeal.clone(), vec![first]);
        while let Some(last) = sequence.last().filter(|_| sequence.len() < length).map(|&last| actions[last].point) {
            let discount = |other: usize| {
                let reach = self.slope * belief.squared_distance(last, other).sqrt();
                if other == last { 0.0 } else { normal::cdf((reach + belief.mean()[last] - best) / belief.sd(last)) }
            };
            let discounts = self
                .discounts
                .entry(last)
                .or_insert_with(|| actions.iter().map(|action| discount(action.point)).collect());
            appeal.iter_mut().zip(discounts).for_each(|(appeal, discount)| *appeal *= *discount);
            let Some(next) = (0..appeal.len())
                .filter(|&action| appeal[action] > 0.0)
                .max_by(|&a, &b| appeal[a].total_cmp(&appeal[b]))
            else {
                break;
            };
            sequence.push(next);
        }
        sequence
    }
}
