//! Cross-validation of a model, and the widening that makes its intervals hold.

use std::collections::HashMap;

use calibo_base::Result;
use rand::seq::SliceRandom;

use super::fit::Model;
use crate::{
    numeric::{Seed, normal, summary::mean},
    problem::Observations,
    surrogate::Posterior,
};

const FOLDS: usize = 5;
const MIN_DESIGNS: usize = 4;
/// No further fold is fitted once this many measurements have been predicted.
const ENOUGH: usize = 300;
const LEVEL: f64 = 0.9;
/// A fold whose results are all equal claims an SD of nearly zero, which says nothing of the whole model.
const MOST_WIDENING: f64 = 30.0;

/// How well a model predicts measurements that it was not fitted to. A design's replicates are left out together.
#[derive(Debug, Clone, PartialEq)]
pub struct Validation {
    /// How many measurements were predicted.
    pub count: usize,
    /// The share of them that lay in their 90% intervals, before any widening.
    pub coverage: f64,
    /// One minus the ratio of the model's squared error to that of the other measurements' mean. At zero or below, the
    /// model predicts no better than that mean.
    pub r_squared: f64,
    /// The factor on the predicted SDs, at least 1, with which the 90% intervals would have held.
    pub widening: f64,
    /// No SD is widened beyond this, the largest error.
    widest: f64,
}

impl Validation {
    /// `whole` is the model with the hyperparameters of the whole fit. They may fit by luck, and then claim more than a
    /// fold's do. So an error is measured against the smaller of the two SDs.
    pub(super) fn of(
        data: &Observations,
        whole: Option<&Model>,
        fit: impl Fn(&Observations) -> Result<Box<dyn Posterior>>,
        seed: Seed,
    ) -> Result<Option<Self>> {
        let Some(folds) = folds(data, seed) else { return Ok(None) };
        let mut z = Vec::new();
        let [mut model_error, mut mean_error, mut largest] = [0.0; 3];
        for fold in 0..FOLDS {
            let (held, kept): (Vec<usize>, Vec<usize>) = (0..data.count()).partition(|&row| folds[row] == fold);
            if held.is_empty() || z.len() >= ENOUGH {
                break;
            }
            let [held, kept] = [held, kept].map(|rows| data.select(&rows));
            let mut prediction = fit(&kept)?.predict(held.x())?;
            if let Some(model) = whole {
                let claimed = model.fit(&kept)?.predict(held.x())?.sd;
                prediction.sd.iter_mut().zip(claimed).for_each(|(sd, claimed)| *sd = sd.min(claimed));
            }
            let centre = mean(kept.y().iter().copied());
            for (row, y) in held.y().iter().enumerate() {
                let error = y - prediction.mean[row];
                let known_noise = held.noise_variances().map_or(0.0, |variances| variances[row]);
                z.push(error.abs() / prediction.sd[row].hypot(known_noise.sqrt()));
                largest = error.abs().max(largest);
                model_error += error * error;
                mean_error += (y - centre) * (y - centre);
            }
        }
        z.sort_by(f64::total_cmp);
        let reach = normal::quantile(0.5 + LEVEL / 2.0);
        // The rank of conformal prediction (Vovk, Gammerman and Shafer 2005).
        let rank = ((z.len() + 1) as f64 * LEVEL).ceil() as usize;
        Ok(Some(Self {
            count: z.len(),
            coverage: mean(z.iter().map(|&z| f64::from(z <= reach))),
            r_squared: 1.0 - model_error / mean_error.max(f64::MIN_POSITIVE),
            widening: (z[rank.min(z.len()) - 1] / reach).clamp(1.0, MOST_WIDENING),
            widest: largest,
        }))
    }

    pub(super) fn widened(&self, sd: f64) -> f64 {
        (self.widening * sd).min(self.widest.max(sd))
    }
}

/// The fold of each row, or `None` if there are too few designs.
fn folds(data: &Observations, seed: Seed) -> Option<Vec<usize>> {
    let mut known = HashMap::new();
    let design = |x: ndarray::ArrayView1<f64>| {
        let next = known.len();
        *known.entry(Vec::from_iter(x.iter().map(|x| x.to_bits()))).or_insert(next)
    };
    let designs: Vec<usize> = data.x().rows().outer_iter().map(design).collect();
    let mut ranks = Vec::from_iter(0..known.len());
    ranks.shuffle(&mut seed.child("folds").rng());
    (ranks.len() >= MIN_DESIGNS).then(|| designs.into_iter().map(|design| ranks[design] % FOLDS).collect())
}
