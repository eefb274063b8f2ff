//! The Monte Carlo estimate behind entropy search and minimum regret search. It samples functions at a few likely
//! maximisers (the representers), and works out how each result of an action would move the samples.

use calibo_base::{Result, settings::within};

use super::{RuleContext, rule::fantasies};
use crate::numeric::{
    Rng,
    cholesky::semidefinite_factor,
    normal,
    simd::vectorized,
    summary::{max, mean, mean_and_sd},
};

const LANES: usize = 32;

/// The sizes of the Monte Carlo estimate.
pub(super) struct SampleSizes {
    pub representers: usize,
    pub samples: usize,
    pub fantasies: usize,
    pub shortlist: usize,
}

/// Statistics of the maximum over the sampled functions.
pub(super) struct MaximumStatistics {
    /// p*: how often each representer is the largest.
    pub shares: Vec<f64>,
    /// E[fᵢ].
    pub means: Vec<f64>,
    /// E[max f].
    pub maximum: f64,
}

impl SampleSizes {
    pub fn check(&self) -> Result<()> {
        within("representers", self.representers, 2..=500)?;
        within("samples", self.samples, 2..=1_000_000)?;
        within("fantasies", self.fantasies, 2..=10_000)?;
        within("shortlist", self.shortlist, 1..=1_000_000)
    }

    /// The expected drop in `loss` for each action. All actions see the same random numbers.
    pub fn gains(
        &self,
        context: &RuleContext,
        per_cost: bool,
        loss: fn(&MaximumStatistics) -> f64,
        rng: &mut Rng,
    ) -> Vec<f64> {
        let actions = context.domain.actions();
        let representers = self.thompson(context, rng);
        let mut covariances = Vec::new();
        context.belief.covariances(&representers, |_, row| covariances.push(row.to_vec()));
        // How far each representer moves per SD of the action's result.
        let shifts = |action: usize| -> Vec<f64> {
            covariances.iter().map(|row| row[actions[action].point] / context.result_sd(action)).collect()
        };
        // A result only helps to rank the representers if it moves them by different amounts.
        let promise = (0..actions.len()).map(|action| mean_and_sd(shifts(action)).1).map(|sd| sd * sd).collect();
        let mut shortlist = context.shortlist(&context.per_cost(per_cost, promise), self.shortlist, rng);
        let is_direct = |action: &usize| context.available[*action] && representers.contains(&actions[*action].point);
        shortlist.extend((0..actions.len()).filter(is_direct));
        shortlist.sort_unstable();
        shortlist.dedup();

        let samples = Samples::new(context, &representers, self.samples, rng);
        let results = fantasies(self.fantasies);
        let before = samples.expected(&vec![0.0; representers.len()], &[0.0], loss);
        let gains = context.score_only(&shortlist, |action| before - samples.expected(&shifts(action), &results, loss));
        context.per_cost(per_cost, gains)
    }

    /// Chooses distinct representers by Thompson sampling: each is the best remaining point of a drawn function.
    fn thompson(&self, context: &RuleContext, rng: &mut Rng) -> Vec<usize> {
        let goals = context.domain.goals();
        let mut taken = Vec::new();
        if goals.len() <= self.representers {
            return goals.to_vec();
        }
        for _ in 0..self.representers {
            let mut values = context.belief.draw(rng);
            taken.iter().for_each(|&point| values[point] = f64::NEG_INFINITY);
            taken.extend(goals.iter().copied().max_by(|&a, &b| values[a].total_cmp(&values[b])));
        }
        taken
    }
}

/// Samples of f = μ + L·ε at the representers. To suit `f32`, they are stored as (f − the largest mean) / `unit`.
struct Samples {
    factor: Vec<Vec<f64>>,
    /// A row of ε for each representer, and one more for the part of a result that the representers don't explain.
    normals: Vec<Vec<f32>>,
    values: Vec<Vec<f32>>,
    unit: f64,
}

impl Samples {
    fn new(context: &RuleContext, representers: &[usize], count: usize, rng: &mut Rng) -> Self {
        let belief = context.belief;
        let factor =
            semidefinite_factor(representers.len(), |i, j| belief.covariance(representers[i], representers[j]));
        let normals: Vec<Vec<f32>> = (0..=representers.len()).map(|_| normal::draws(rng, count)).collect();
        let top = max(representers.iter().map(|&point| belief.mean()[point]));
        let unit = max(representers.iter().map(|&point| belief.sd(point)));
        let sampled = |(&point, weights): (&usize, &Vec<f64>)| {
            combine((belief.mean()[point] - top) / unit, weights.iter().map(|weight| weight / unit), &normals)
        };
        Self { values: representers.iter().zip(&factor).map(sampled).collect(), factor, normals, unit }
    }

    /// The mean loss over standardised `results`. By Matheron's rule, a sample moves by `shifts` times the
    /// difference between the result and the result that the sample itself would have given.
    fn expected(&self, shifts: &[f64], results: &[f64], loss: fn(&MaximumStatistics) -> f64) -> f64 {
        let mut weights = Vec::with_capacity(shifts.len() + 1);
        for (row, shift) in self.factor.iter().zip(shifts) {
            let known = row.iter().zip(&weights).map(|(l, w)| l * w).sum::<f64>();
            let pivot = row[weights.len()];
            weights.push(if pivot > 0.0 { (shift - known) / pivot } else { 0.0 });
        }
        weights.push((1.0 - weights.iter().map(|weight| weight * weight).sum::<f64>()).max(0.0).sqrt());
        let own = combine(0.0, weights, &self.normals);
        let slopes: Vec<f32> = shifts.iter().map(|shift| (shift / self.unit) as f32).collect();
        let (mut intercepts, mut means) = (Vec::new(), Vec::new());
        for (values, slope) in self.values.iter().zip(&slopes) {
            let mut row: Vec<f32> = values.iter().zip(&own).map(|(value, own)| value - slope * own).collect();
            means.push(mean(row.iter().map(|&value| f64::from(value))));
            row.resize(own.len().next_multiple_of(LANES), 0.0);
            intercepts.push(row);
        }
        mean(results.iter().map(|&result| {
            let offsets: Vec<f32> = slopes.iter().map(|slope| slope * result as f32).collect();
            let (wins, total) = vectorized!(_simd => winners(&intercepts, &offsets, own.len()));
            loss(&MaximumStatistics {
                shares: wins.iter().map(|&wins| f64::from(wins) / own.len() as f64).collect(),
                means: means
                    .iter()
                    .zip(&offsets)
                    .map(|(mean, &offset)| self.unit * (mean + f64::from(offset)))
                    .collect(),
                maximum: self.unit * total / own.len() as f64,
            })
        }))
    }
}

fn combine(start: f64, weights: impl IntoIterator<Item = f64>, normals: &[Vec<f32>]) -> Vec<f32> {
    let mut sums = vec![start as f32; normals[0].len()];
    for (weight, normals) in weights.into_iter().zip(normals) {
        sums.iter_mut().zip(normals).for_each(|(sum, normal)| *sum += weight as f32 * normal);
    }
    sums
}

/// How often each row plus its offset is the largest among the first `count` columns, and the sum of those maxima.
#[inline(always)]
fn winners(rows: &[Vec<f32>], offsets: &[f32], count: usize) -> (Vec<u32>, f64) {
    let mut wins = vec![0; rows.len()];
    let mut totals = [0.0; LANES];
    for first in (0..count).step_by(LANES) {
        let mut best = [f32::NEG_INFINITY; LANES];
        let mut winner = [0u32; LANES];
        for (index, (row, offset)) in (0..).zip(rows.iter().zip(offsets)) {
            let row = &row[first..first + LANES];
            for lane in 0..LANES {
                let value = row[lane] + offset;
                winner[lane] = winner[lane].max(if value > best[lane] { index } else { 0 });
                best[lane] = if value > best[lane] { value } else { best[lane] };
            }
        }
        for lane in 0..LANES.min(count - first) {
            wins[winner[lane] as usize] += 1;
            totals[lane] += f64::from(best[lane]);
        }
    }
    (wins, totals.iter().sum())
}
