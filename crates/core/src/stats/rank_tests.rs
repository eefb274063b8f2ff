//! The tests that Demšar (2006) recommends for comparing methods over many problems.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::numeric::{normal, summary::mean};

/// Up to this many differences, Wilcoxon's test counts every assignment of signs.
const MOST_EXACT: usize = 50;

/// The rank of each value, from 1 for the lowest. Equal values share their mean rank.
fn ranks(values: &[f64]) -> Vec<f64> {
    let rank = |own: &f64| {
        let count = |is_counted: fn(&f64, &f64) -> bool| values.iter().filter(|other| is_counted(other, own)).count();
        (count(f64::lt) + count(f64::le) + 1) as f64 / 2.0
    };
    values.iter().map(rank).collect()
}

/// Friedman's test that no method tends to rank above another.
#[derive(Debug, Clone, PartialEq)]
pub struct Friedman {
    /// Each method's rank, averaged over the problems.
    pub mean_ranks: Vec<f64>,
    /// χ², corrected for ties.
    pub statistic: f64,
    /// Its p-value.
    pub p: f64,
}

impl Friedman {
    /// `losses` holds, for each problem, the loss of every method.
    pub fn new(losses: &[Vec<f64>]) -> Self {
        let ranked = Vec::from_iter(losses.iter().map(|losses| ranks(losses)));
        let methods = ranked.first().map_or(0, Vec::len);
        let mean_ranks = Vec::from_iter((0..methods).map(|method| mean(ranked.iter().map(|ranks| ranks[method]))));
        let (problems, freedom) = (ranked.len() as f64, methods as f64 - 1.0);
        let square = |rank: &f64| (rank - 1.0 - freedom / 2.0) * (rank - 1.0 - freedom / 2.0);
        let (between, total): (f64, f64) =
            (mean_ranks.iter().map(square).sum(), ranked.iter().flatten().map(square).sum());
        let statistic = if total > 0.0 { freedom * problems * problems * between / total } else { 0.0 };
        Self { mean_ranks, statistic, p: ChiSquared::new(freedom).map_or(1.0, |chi| chi.sf(statistic)) }
    }
}

/// The two-sided p-value of Wilcoxon's signed-rank test. Differences of zero are left out.
pub fn wilcoxon(differences: &[f64]) -> f64 {
    let kept = Vec::from_iter(differences.iter().copied().filter(|&difference| difference != 0.0));
    let ranks = ranks(&Vec::from_iter(kept.iter().map(|difference| difference.abs())));
    let total: f64 = ranks.iter().sum();
    let positive: f64 =
        ranks.iter().zip(&kept).filter(|(_, difference)| **difference > 0.0).map(|(rank, _)| rank).sum();
    let smaller = positive.min(total - positive);
    if kept.len() > MOST_EXACT {
        let sd = ranks.iter().map(|rank| rank * rank / 4.0).sum::<f64>().sqrt();
        return 2.0 * normal::cdf((smaller - total / 2.0) / sd);
    }
    // The chance of each sum of ranks up to the smaller one, counted in halves, since tied ranks may end in one.
    let mut chances = vec![0.0; (2.0 * smaller) as usize + 1];
    chances[0] = 1.0;
    for halves in ranks.iter().map(|rank| (2.0 * rank) as usize) {
        for sum in (0..chances.len()).rev() {
            chances[sum] = 0.5 * (chances[sum] + sum.checked_sub(halves).map_or(0.0, |rest| chances[rest]));
        }
    }
    (2.0 * chances.iter().sum::<f64>()).min(1.0)
}

/// The p-values after Holm's (1979) correction for testing them all.
pub fn holm(p: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..p.len());
    order.sort_by(|&a, &b| p[a].total_cmp(&p[b]));
    let (mut adjusted, mut largest) = (vec![0.0; p.len()], 0.0_f64);
    for (place, test) in order.into_iter().enumerate() {
        largest = largest.max((p.len() - place) as f64 * p[test]);
        adjusted[test] = largest.min(1.0);
    }
    adjusted
}
