//! The map from a model's predicted quantiles to the shares that held-out rows show.

use calibo_base::{
    Result,
    settings::{positive, within},
};

use crate::{
    numeric::{normal, summary::mean},
    problem::Observations,
    surrogate::{Posterior, Prediction},
};

pub(super) fn check(folds: usize, points: usize, reach: f64) -> Result<()> {
    within("folds", folds, 2..=1_000_000)?;
    within("points", points, 3..=100_000)?;
    positive("reach", reach)
}

/// Φ((y − μ)/σ) for each held-out row.
pub(super) fn quantiles(posterior: &dyn Posterior, held: &Observations) -> Result<Vec<f64>> {
    let Prediction { mean, sd, .. } = posterior.predict(held.x())?;
    Ok((0..held.count()).map(|row| normal::cdf((held.y()[row] - mean[row]) / sd[row])).collect())
}

/// The map's value at Φ(z) for each z of `grid`, or `None` if there are no quantiles.
///
/// Each quantile maps to the share of quantiles for which `counts(other, quantile)` holds. The shares already
/// increase, so they are their own isotonic regression. The map is linear between them and flat beyond.
/// A quantile less than `knot_width` above a knot's first joins that knot, which has their mean share.
pub(super) fn recalibrated_cdf(
    mut quantiles: Vec<f64>,
    counts: fn(&f64, &f64) -> bool,
    knot_width: f64,
    grid: &[f64],
) -> Option<Vec<f64>> {
    quantiles.sort_by(f64::total_cmp);
    let share =
        |quantile: f64| quantiles.partition_point(|other| counts(other, &quantile)) as f64 / quantiles.len() as f64;
    let mut knots: Vec<(f64, f64)> = Vec::new();
    let mut rest = quantiles.as_slice();
    while let Some(&first) = rest.first() {
        let joining = rest[1..].iter().take_while(|&&other| other == first || other - first < knot_width).count();
        let (knot, later) = rest.split_at(1 + joining);
        knots.push((first, share(first) + mean(knot.iter().map(|&quantile| share(quantile) - share(first)))));
        rest = later;
    }
    let (first, last) = (knots.first()?, knots.last()?);
    let cdf = |&z: &f64| {
        let p = normal::cdf(z).max(first.0).min(last.0);
        let above = knots.partition_point(|knot| knot.0 < p).min(knots.len() - 1);
        let from = knots[above.saturating_sub(1)];
        let to = knots[above];
        if above == 0 { to.1 } else { from.1 + (p - from.0) / (to.0 - from.0) * (to.1 - from.1) }
    };
    Some(grid.iter().map(cdf).collect())
}
