//! The results that a model is better off without.

use calibo_base::Result;

use crate::{
    numeric::summary::quantiles,
    problem::Observations,
    surrogate::gp::{GpPosterior, Hyperparameters, leave_one_out::LeaveOneOut},
};

/// With fewer results than this, none is an outlier.
const FEWEST: usize = 10;
/// At most one result in this many is one.
const RAREST: usize = 5;
const MOST: usize = 200;
/// An outlier is also this many SDs of all the results too high. Without noise, a tiny error can be many SDs of its own.
const LEAST_ERROR: f64 = 0.5;

/// A GP that has seen all of some data but its outliers.
pub(super) struct Robust {
    pub posterior: GpPosterior,
    pub kept: Observations,
    /// The rows of the data that were left out, in order.
    pub outliers: Vec<usize>,
}

impl Robust {
    /// Leaves out, one by one, the rows of the worse half that lie more than `limit` SDs above what the others predict.
    /// Two bad results side by side vouch for each other, so a bad region is still learnt.
    pub fn new(hyper: &Hyperparameters, data: &Observations, limit: f64) -> Result<Self> {
        let whole = GpPosterior::of_any_size(hyper.clone(), data)?;
        let most = if data.count() < FEWEST || limit.is_infinite() { 0 } else { (data.count() / RAREST).min(MOST) };
        let [median] = quantiles(data.y().to_vec(), [0.5]);
        let mut suspects = Vec::from_iter((0..data.count()).filter(|&row| data.y()[row] > median));
        let (mut errors, mut outliers) = (LeaveOneOut::of(&whole), Vec::new());
        while outliers.len() < most {
            let z = |(place, &row): (usize, &usize)| {
                let (error, sd) = errors.error_and_sd(row);
                (error / sd > limit && error > LEAST_ERROR).then_some((place, error / sd))
            };
            let Some((place, _)) = suspects.iter().enumerate().filter_map(z).max_by(|a, b| a.1.total_cmp(&b.1)) else {
                break;
            };
            outliers.push(suspects[place]);
            errors.set_aside(suspects.remove(place));
        }
        if outliers.is_empty() {
            return Ok(Self { posterior: whole, kept: data.clone(), outliers });
        }
        outliers.sort_unstable();
        let kept = data.select(&Vec::from_iter((0..data.count()).filter(|row| !outliers.contains(row))));
        Ok(Self { posterior: GpPosterior::of_any_size(hyper.clone(), &kept)?, kept, outliers })
    }
}

/// A loss that is too good to be true, and looks like a code for "no result", as −9999 does. It lies 100 times further
/// from the next best than that does from the median, and it is the only value of its sign or a number such as 999.
pub(super) fn sentinel(losses: &[f64]) -> Option<f64> {
    let best = losses.iter().copied().min_by(f64::total_cmp)?;
    let others = Vec::from_iter(losses.iter().copied().filter(|&loss| loss > best));
    if others.len() < FEWEST.max((RAREST - 1) * (losses.len() - others.len())) {
        return None;
    }
    let [next, median] = quantiles(others, [0.0, 0.5]);
    let is_round = (3..16).any(|digits| [0.0, 1.0].contains(&(10f64.powi(digits) - best.abs())));
    let is_code = is_round || (best <= -99.0 && best.fract() == 0.0 && next > 0.0);
    (is_code && next - best > 100.0 * (median - next) && median > next).then_some(best)
}
