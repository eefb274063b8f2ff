//! GLASSES (González, Osborne and Lawrence 2016).

use std::collections::HashMap;

use calibo_base::{Result, component::Component, settings::within};
use serde::{Deserialize, Serialize};

use super::{Capabilities, Rule, RuleContext, RuleState, ei};
use crate::{
    numeric::{
        Rng,
        cholesky::semidefinite_factor,
        normal,
        summary::{max, mean},
    },
    problem::ProblemFeature,
};

/// The expected improvement of the best among x and the points that are predicted to follow it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Glasses {
    /// How many points to look ahead, including x.
    pub horizon: usize,
    /// How many functions are sampled at those points.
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
    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Self::NAME, &[ProblemFeature::Optimum], self.per_cost)
    }

    fn scores(&self, context: &RuleContext, _: &RuleState, rng: &mut Rng) -> Result<Vec<f64>> {
        let improvements = ei::of_actions(context);
        let shortlist =
            context.shortlist(&context.ln_per_cost(self.per_cost, improvements.clone()), self.shortlist, rng);
        let normals = normal::draws(rng, self.samples * self.horizon);
        let mut forecast = Penalisation::new(context, &improvements, &shortlist);
        let gains = context.score_only(&shortlist, |action| {
            let mut sequence = forecast.sequence(action, self.horizon);
            // Sorting by EI gives the same random numbers to sequences that share their best points. A tie goes to the
            // sequence with the best first point. Otherwise the rule would put off the good points for ever.
            sequence.sort_by(|&a, &b| improvements[b].total_cmp(&improvements[a]));
            let points: Vec<usize> = sequence.iter().map(|&action| context.domain.actions()[action].point).collect();
            joint_improvement(context, &points, normals.chunks(self.horizon)) + 1e-6 * libm::exp(improvements[action])
        });
        Ok(context.per_cost(self.per_cost, gains))
    }
}

/// E[(max f − best)⁺] over `points`.
fn joint_improvement<'a>(context: &RuleContext, points: &[usize], normals: impl Iterator<Item = &'a [f32]>) -> f64 {
    let belief = context.belief;
    let factor = semidefinite_factor(points.len(), |i, j| belief.covariance(points[i], points[j]));
    mean(normals.map(|normals| {
        let deviation = |row: &[f64]| row.iter().zip(normals).map(|(l, &z)| l * f64::from(z)).sum::<f64>();
        let top = max(points.iter().zip(&factor).map(|(&point, row)| belief.mean()[point] + deviation(row)));
        (top - context.best).max(0.0)
    }))
}

/// Local penalisation (González, Dai, Hennig and Lawrence 2016). Each pick multiplies the EI of other points by
/// the probability that they are far enough from it to hold the maximum, if no slope exceeds L.
struct Penalisation<'a> {
    context: &'a RuleContext<'a>,
    /// The EI of each available action, divided by the largest EI.
    appeal: Vec<f64>,
    /// The Lipschitz constant L, with distances measured in lengthscales.
    slope: f64,
    discounts: HashMap<usize, Vec<f64>>,
}

impl<'a> Penalisation<'a> {
    fn new(context: &'a RuleContext, ln_improvements: &[f64], shortlist: &[usize]) -> Self {
        let belief = context.belief;
        let actions = context.domain.actions();
        let largest = max(ln_improvements.to_vec());
        let rise = |a: usize, b: usize| {
            (belief.mean()[a] - belief.mean()[b]).abs() / belief.squared_distance(a, b).sqrt().max(1e-6)
        };
        let steepest = |&action: &usize| max(actions.iter().map(|other| rise(actions[action].point, other.point)));
        // While the mean is still flat, the prior's typical slope stands in.
        let slope = max(shortlist.iter().map(steepest)).max(belief.prior().outputscale.sqrt());
        let appeal = |(gain, &is_available): (&f64, &bool)| if is_available { libm::exp(gain - largest) } else { 0.0 };
        let appeal = ln_improvements.iter().zip(context.available).map(appeal).collect();
        Self { context, appeal, slope, discounts: HashMap::new() }
    }

    /// `first`, and the actions that would follow it.
    fn sequence(&mut self, first: usize, length: usize) -> Vec<usize> {
        let RuleContext { belief, best, .. } = self.context;
        let actions = self.context.domain.actions();
        let mut appeal = self.appeal.clone();
        let mut sequence = vec![first];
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
