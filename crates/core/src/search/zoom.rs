//! A second model, of the results nearest the best one. A model of the whole space cannot resolve differences that are a
//! millionth of those it has seen, so once results gather, every other pick comes from this one.

use calibo_base::Result;
use ndarray::ArrayView1;

use super::{
    Optimizer,
    fit::{Fit, Model},
    proposal::Places,
    scoring::{Scorer, safety_bar},
    warp::Warp,
};
use crate::{
    numeric::summary::min,
    problem::Point,
    surrogate::gp::{Hyperparameters, adaptive},
};

/// A range is this many SDs of a uniform input wide.
const RANGE: f64 = 3.46;
const MOST_RESULTS: usize = 60;
/// With a larger noise variance than this among the nearest results, looking closer gains nothing.
const MOST_NOISE: f64 = 0.05;

impl Optimizer {
    /// A pick beside the best result, if it is the turn of one.
    pub(super) fn zoomed(&self, scorer: &Scorer, barred: &Places) -> Result<Option<Point>> {
        let (whole, count) = (&scorer.objectives[0], (4 * self.domain().points().dim() + 4).min(MOST_RESULTS));
        let is_due = self.history.taken().count().is_multiple_of(2);
        let applies = self.space.searched_region().is_some()
            && self.method.is_improvement()
            && self.objectives == 1
            && self.adapts(0)
            && scorer.level.is_none();
        let (true, Some(&best), Model::Gp(global)) = (is_due && applies, scorer.leaders.first(), &whole.model) else {
            return Ok(None);
        };
        let (centre, lengths) = (self.space.encode_candidates(&[best]), &global.lengthscales);
        let distance = |x: ArrayView1<f64>| {
            let legs = x.iter().zip(&centre).zip(lengths).map(|((x, centre), length)| (x - centre) / length);
            legs.map(|leg| leg * leg).sum::<f64>().sqrt()
        };
        let mut sample = self.sample(0);
        sample.losses.retain(|result| !whole.outliers.contains(result));
        if 2 * sample.losses.len() < 3 * count {
            return Ok(None);
        }
        let x = self.space.encode_candidates(&Vec::from_iter(sample.losses.iter().map(|(index, _)| *index)));
        let mut nearest = Vec::from_iter(x.outer_iter().map(distance).zip(&sample.losses));
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Both are in lengthscales.
        let (reach, half_reach) = (nearest[count - 1].0, nearest[count / 2].0);
        let is_awaited =
            self.space.encode_candidates(self.history.pending()).outer_iter().any(|x| distance(x) < half_reach);
        if is_awaited || !(1e-12..1.0).contains(&half_reach) {
            return Ok(None);
        }
        let near = sample.with(nearest[..count].iter().map(|(_, result)| **result).collect());
        let units = near.units(Warp::Identity);
        let data = near.observations(units)?;
        let lengthscales = lengths.iter().map(|length| 2.0 * reach * length).collect();
        let typical = Hyperparameters { lengthscales, ..adaptive::typical(lengths.len()) };
        let hyper = adaptive::most_probable(&data, &typical, &typical);
        if hyper.noise_variance > MOST_NOISE {
            return Ok(None);
        }
        let [works, _] = scorer.risks.ln_chances(data.x())?;
        let at_best = near.losses.iter().filter(|(index, _)| *index == best);
        let local = Scorer {
            gain: scorer.gain.clone(),
            level: None,
            achieved: at_best.map(|(_, loss)| vec![units.of_loss(*loss)]).collect(),
            objectives: vec![Fit::new(Model::Gp(hyper), data, units)?],
            leaders: Vec::new(),
            believes_guesses: false,
            risks: scorer.risks.clone(),
        };
        let radius = 0.3 * half_reach * min(lengths.iter().copied()) / RANGE;
        let starts = Vec::from_iter(self.space.setting(best).map(|setting| (setting, radius)));
        self.climb(&local, starts, safety_bar(&works), &|x| distance(x) <= reach && barred.is_clear_of(x))
    }
}
