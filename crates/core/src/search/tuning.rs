//! Chooses the warp and the hyperparameters of the optimiser's own model, and says when they are due again.

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError},
};

use calibo_base::Result;

use super::{
    fit::{Sample, Units},
    outliers::Robust,
    warp::Warp,
};
use crate::{
    numeric::{
        normal,
        summary::{max, quantiles},
    },
    problem::Observations,
    surrogate::{
        Posterior,
        gp::{Hyperparameters, Kernel, adaptive, leave_one_out::LeaveOneOut},
    },
};

/// The share of results that are expected to be outliers, at most.
const OUTLIER_SHARE: f64 = 0.05;
/// How many SDs too high a result is: to be left out on trial, to stay out in a second trial, and to be an outlier.
const LIMITS: [f64; 3] = [2.0, 3.0, 4.0];
/// By how much a warp or the smoother kernel must raise the score, and by how much leaving out outliers must.
const MARGINS: [f64; 2] = [1.0, 3.0];
/// No single result decides a score.
const LEAST_LN_DENSITY: f64 = -12.0;
/// The smoother kernel is tried only below this noise variance. With more, the data cannot tell the two apart.
const QUIET: f64 = 1e-3;
/// The most results that the models are compared on, and that the winner's hyperparameters are fitted to.
const MOST_COMPARED: usize = 100;
const MOST_FITTED: usize = 250;

#[derive(Clone)]
pub(super) struct Tuning {
    pub units: Units,
    pub hyper: Hyperparameters,
    /// How many SDs too high a result must be to count as an outlier.
    pub limit: f64,
}

/// The latest tuning, with the results that it was made for. It only saves time.
#[derive(Default)]
pub(super) struct Latest(Mutex<Option<(Losses, Tuning)>>);

type Losses = Vec<(usize, f64)>;

impl Latest {
    /// The tuning for the results up to the last time that one was due. So it follows from the history alone.
    pub fn tuning(&self, sample: &Sample) -> Result<Tuning> {
        let due = sample.with(sample.losses[..last_due(&sample.losses)].to_vec());
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = latest.take().filter(|(losses, _)| *losses == due.losses).map(|(_, tuning)| tuning);
        let tuning = known.map_or_else(|| tune(&due), Ok)?;
        *latest = Some((due.losses, tuning.clone()));
        Ok(tuning)
    }
}

/// A tuning is due after each of the first results, then ever more rarely, and after a result far beyond all before it.
fn last_due(losses: &[(usize, f64)]) -> usize {
    let (mut due, mut next, mut low, mut high) = (0, 1, f64::INFINITY, f64::NEG_INFINITY);
    for (count, &(_, loss)) in (1..).zip(losses) {
        let is_far = loss > high + (high - low) || loss < low - 0.5 * (high - low);
        (low, high) = (low.min(loss), high.max(loss));
        if count == next {
            next += (count / if count < 64 { 10 } else { 5 }).max(1);
            due = count;
        } else if is_far {
            due = count;
        }
    }
    due
}

/// One way to model a sample, and how well it predicts the better half.
struct Trial {
    tuning: Tuning,
    score: f64,
}

impl Trial {
    fn or(self, other: Self, margin: f64) -> Self {
        if other.score > self.score + margin { other } else { self }
    }
}

fn tune(whole: &Sample) -> Result<Tuning> {
    let sample = whole.evenly(MOST_COMPARED);
    let mut typical = adaptive::typical(sample.space.domain().points().dim());
    if has_rare_hits(whole) {
        typical.noise_variance = 1e-9;
    }
    let attempt = |warp: Warp, left_out: &[usize], start: &Hyperparameters, limit: f64| -> Result<Trial> {
        let kept = sample.without(left_out);
        let units = kept.units(warp);
        let tuning =
            Tuning { units, hyper: adaptive::most_probable(&kept.observations(units)?, &typical, start), limit };
        let plainness = if warp == Warp::Identity { MARGINS[0] } else { 0.0 };
        Ok(Trial { score: score(&sample, &tuning)? + plainness, tuning })
    };
    let warps = if whole.may_warp() { Warp::candidates(&whole.values()) } else { vec![Warp::Identity] };
    let best_warp = |left_out: &[usize], start: &Hyperparameters, limit: f64| {
        warps[1..].iter().try_fold(attempt(warps[0], left_out, start, limit)?, |best, &warp| {
            attempt(warp, left_out, &best.tuning.hyper, limit).map(|other| best.or(other, 0.0))
        })
    };
    let suspects = |Trial { tuning, .. }: &Trial, limit: f64| -> Result<Vec<usize>> {
        Ok(Robust::new(&tuning.hyper, &sample.observations(tuning.units)?, limit)?.outliers)
    };

    let mut best = best_warp(&[], &typical, f64::INFINITY)?;
    // Outliers hide behind the noise that they make the model expect. So suspects are left out on trial.
    let first = if whole.may_warp() { suspects(&best, LIMITS[0])? } else { Vec::new() };
    if !first.is_empty() {
        let mut without = attempt(best.tuning.units.warp, &first, &typical, LIMITS[2])?;
        let second = suspects(&without, LIMITS[1])?;
        if !second.is_empty() && second != first {
            without = attempt(best.tuning.units.warp, &second, &without.tuning.hyper, LIMITS[2])?;
        }
        if without.score > best.score + MARGINS[1] {
            best = best_warp(&suspects(&without, LIMITS[2])?, &without.tuning.hyper, LIMITS[2])?;
        }
    }
    let Tuning { units, hyper, limit } = best.tuning.clone();
    if hyper.noise_variance < QUIET {
        let lengthscales = hyper.lengthscales.iter().map(|length| 0.7 * length).collect();
        let start = Hyperparameters { kernel: Kernel::Rbf, lengthscales, ..hyper };
        let smoother = attempt(units.warp, &suspects(&best, limit)?, &start, limit)?;
        best = best.or(smoother, MARGINS[0]);
    }
    let mut tuning = best.tuning;
    if whole.losses.len() > sample.losses.len() {
        let data = whole.evenly(MOST_FITTED).observations(tuning.units)?;
        let kept = Robust::new(&tuning.hyper, &data, tuning.limit)?.kept;
        tuning.hyper = adaptive::most_probable(&kept, &typical, &tuning.hyper);
    }
    Ok(tuning)
}

/// Whether three quarters of the results are the same worst value, as where most reactions give nothing. Noise would not
/// leave them equal, so the others are real.
fn has_rare_hits(sample: &Sample) -> bool {
    let worst = max(sample.values());
    let (misses, hits): (Vec<_>, Vec<_>) = sample.losses.iter().partition(|(_, loss)| *loss == worst);
    let missed = HashSet::<usize>::from_iter(misses.iter().map(|&&(index, _)| index));
    sample.may_warp() && misses.len() >= 3 * hits.len().max(2) && !hits.iter().any(|(index, _)| missed.contains(index))
}

/// The log density that the other results give each one, in the user's units. Of a result in the worse half, only the
/// chance of lying there counts (Diks, Panchenko and van Dijk 2011), since how bad it is does not matter to a search.
fn score(sample: &Sample, Tuning { units, hyper, limit }: &Tuning) -> Result<f64> {
    let data: Observations = sample.observations(*units)?;
    let Robust { posterior, outliers, .. } = Robust::new(hyper, &data, *limit)?;
    let errors = LeaveOneOut::of(&posterior);
    let losses = sample.values();
    let [cut] = quantiles(losses.clone(), [0.5]);
    let mut sum = 0.0;
    for (row, (&loss, &y)) in losses.iter().zip(data.y()).enumerate() {
        let (error, sd) = match outliers.binary_search(&row) {
            Ok(_) => posterior.predict(data.select(&[row]).x()).map(|own| (y - own.mean[0], own.sd[0]))?,
            Err(earlier) => errors.error_and_sd(row - earlier),
        };
        sum += if loss > cut {
            libm::log(OUTLIER_SHARE + (1.0 - OUTLIER_SHARE) * normal::cdf((y - error - units.of_loss(cut)) / sd))
        } else {
            normal::ln_pdf(error / sd).max(LEAST_LN_DENSITY) - libm::log(sd * units.sd()) + units.warp.ln_slope(loss)
        };
    }
    Ok(sum)
}
