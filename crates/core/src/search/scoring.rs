//! What a candidate is worth: its gain for the objectives, weighed by the chance that the experiment works and meets
//! the requirements.

use std::sync::Arc;

use calibo_base::{Error, Result};
use ndarray::ArrayView2;

use super::{fit::Fit, hypervolume::ln_expected_growth};
use crate::{
    acquisition::{Acquisition, AcquisitionContext},
    numeric::{
        Points, Rng,
        improvement::ln_improvements,
        normal,
        summary::{max, min},
    },
    surrogate::Prediction,
};

/// A candidate is passed over if its chance is below this share of the best candidate's. Weighing alone is not enough:
/// where experiments fail, the objective's model learns nothing, and its hopes outgrow any weight.
const SAFE_SHARE: f64 = 0.75;

/// Levels are on the scale of the fit.
#[derive(Clone)]
pub(super) enum Gain {
    Acquisition(Arc<dyn Acquisition>),
    /// The expected drop in the distance from this target.
    Target(f64),
    Hypervolume,
}

/// The chance that an outcome lies between two bounds.
pub(super) struct Chance {
    pub fit: Fit,
    pub bounds: [f64; 2],
}

impl Chance {
    fn add_ln(&self, points: &Points, sums: &mut [f64]) -> Result<()> {
        let Prediction { mean, sd, .. } = self.fit.posterior.predict(points)?;
        let [first, second] = self.bounds.map(|bound| self.fit.units.apply(bound));
        for ((sum, mean), sd) in sums.iter_mut().zip(mean).zip(sd) {
            let [low, high] = [first.min(second), first.max(second)].map(|bound| (bound - mean) / sd);
            // The lower tail keeps its precision, so an interval in the upper one is mirrored.
            let [low, high] = if low > 0.0 { [-high, -low] } else { [low, high] };
            let chance = normal::cdf(high) - normal::cdf(low);
            *sum += if chance > 1e-300 { libm::log(chance) } else { normal::ln_pdf(high.min(-37.2)) };
        }
        Ok(())
    }
}

/// The models of what can rule an experiment out.
pub(super) struct Risks {
    pub requirements: Vec<Chance>,
    pub success: Option<Chance>,
}

impl Risks {
    /// ln of the chance that each experiment works, and of the chance that it also meets the requirements.
    pub fn ln_chances(&self, points: &Points) -> Result<[Vec<f64>; 2]> {
        let mut works = vec![0.0; points.count()];
        self.success.iter().try_for_each(|chance| chance.add_ln(points, &mut works))?;
        let mut meets = works.clone();
        self.requirements.iter().try_for_each(|chance| chance.add_ln(points, &mut meets))?;
        Ok([works, meets])
    }
}

/// The least ln chance that is safe enough, among candidates with these.
pub(super) fn safety_bar(ln_chances: &[f64]) -> f64 {
    max(ln_chances.iter().copied()) + libm::log(SAFE_SHARE)
}

pub(super) struct Scorer {
    pub gain: Gain,
    /// The threshold or the target, on the scale of the fit.
    pub level: Option<f64>,
    pub objectives: Vec<Fit>,
    /// The results to beat, each with a value for every objective, on the scale of the fits.
    pub achieved: Vec<Vec<f64>>,
    /// The candidates of a few results that no other beats.
    pub leaders: Vec<usize>,
    /// Whether a guess at a pending result may become the one to beat. If not, it is put behind the best result, which a
    /// model with little noise could follow only by wild swings.
    pub believes_guesses: bool,
    pub risks: Arc<Risks>,
}

impl Scorer {
    pub fn scores_log_gains(&self) -> bool {
        match &self.gain {
            Gain::Acquisition(acquisition) => acquisition.scores_log_gains(),
            Gain::Target(_) | Gain::Hypervolume => true,
        }
    }

    /// Each point's score, and the ln chance by which it may be passed over. A gain is multiplied by the chance of
    /// meeting the requirements (Gardner et al. 2014). Other scores can't be, so for them that chance counts as a risk.
    pub fn scores(&self, points: &Points, step: usize, rng: &mut Rng) -> Result<[Vec<f64>; 2]> {
        let mut scores = self.gains(points, step, rng)?;
        if scores.len() != points.count() {
            return Err(Error::failure("the acquisition did not give a number for every candidate"));
        }
        let [works, meets] = self.risks.ln_chances(points)?;
        if !self.scores_log_gains() {
            return Ok([scores, meets]);
        }
        scores.iter_mut().zip(meets).for_each(|(score, ln_chance)| *score += ln_chance);
        Ok([scores, works])
    }

    fn gains(&self, points: &Points, step: usize, rng: &mut Rng) -> Result<Vec<f64>> {
        let first = &self.objectives[0];
        Ok(match self.gain {
            Gain::Acquisition(ref acquisition) => {
                let best = self.best(|value| value);
                let context = AcquisitionContext::new(&*first.posterior, first.model.conventions(), points, best);
                acquisition.scores(
                    &AcquisitionContext { level: self.level, step, history: Some(&first.data), ..context },
                    rng,
                )?
            }
            Gain::Target(target) => {
                let [means, sds] = first.beliefs(points)?;
                let gaps: Vec<f64> = means.iter().map(|mean| (mean - target).abs()).collect();
                ln_approaches(self.best(|value| (value - target).abs()).max(1e-6), &gaps, &sds)
            }
            Gain::Hypervolume => {
                let beliefs = self.objectives.iter().map(|fit| fit.beliefs(points)).collect::<Result<Vec<_>>>()?;
                let worst: Vec<f64> = self.objectives.iter().map(|fit| max(fit.data.y().iter().copied())).collect();
                ln_expected_growth(&self.achieved, &worst, &beliefs)
            }
        })
    }

    /// The least loss achieved. Until a result counts, anything better than the worst measurement is a gain.
    pub fn best(&self, loss: impl Fn(f64) -> f64) -> f64 {
        match self.achieved.is_empty() {
            true => max(self.objectives[0].data.y().iter().map(|&value| loss(value))),
            false => min(self.achieved.iter().map(|values| loss(values[0]))),
        }
    }

    /// Guesses the results of experiments that are under way, which turns later picks away from them. With one optimum
    /// or target the guess is one SD worse than predicted, and otherwise it is the mean.
    pub fn expect(&mut self, x: ArrayView2<f64>) -> Result<()> {
        let points = Points::new(x.to_owned());
        let mut expected = vec![Vec::new(); x.nrows()];
        for objective in 0..self.objectives.len() {
            let [mut guesses, sds] = self.objectives[objective].beliefs(&points)?;
            for ((guess, sd), expected) in guesses.iter_mut().zip(sds).zip(&mut expected) {
                *guess = match self.gain {
                    Gain::Acquisition(_) if self.level.is_some() => *guess,
                    Gain::Acquisition(_) if self.believes_guesses || self.achieved.is_empty() => *guess + sd,
                    Gain::Acquisition(_) => guess.max(self.best(|value| value)) + sd,
                    Gain::Target(target) => *guess + sd.copysign(*guess - target),
                    Gain::Hypervolume => *guess,
                };
                expected.push(*guess);
            }
            self.objectives[objective].guess(x, &guesses)?;
        }
        if self.believes_guesses || matches!(self.gain, Gain::Target(_) | Gain::Hypervolume) {
            self.achieved.extend(expected);
        }
        Ok(())
    }
}

/// ln E[max(0, `best` − |f − target|)], where f is normal and its mean lies `gaps` from the target. That triangle is the
/// second difference of the improvement's hinge.
fn ln_approaches(best: f64, gaps: &[f64], sds: &[f64]) -> Vec<f64> {
    let [near, middle, far] = [best, 0.0, -best]
        .map(|level| ln_improvements(&Vec::from_iter(gaps.iter().zip(sds).map(|(gap, sd)| (level - gap) / sd)), sds));
    let approach = |index: usize| match sds[index] {
        // The difference would cancel, but the density is then flat across the triangle.
        sd if best < 1e-3 * sd => normal::ln_pdf(gaps[index] / sd) + libm::log(best * best / sd),
        _ => {
            let [middle, far] = [middle[index], far[index]].map(|term| libm::exp(term - near[index]));
            near[index] + libm::log((1.0 - 2.0 * middle + far).max(1e-300))
        }
    };
    (0..gaps.len()).map(approach).collect()
}

#[cfg(test)]
mod tests {
    use super::{ln_approaches, normal};

    #[test]
    fn the_approach_to_a_target_matches_quadrature() {
        for (best, gap, sd) in [(0.5, 0.2, 1.0), (2.0, 0.5, 0.1), (0.3, 4.0, 0.5), (1e-4, 0.5, 1.0)] {
            let step = 2.0 * best / 20_000.0;
            let term = |f: f64| (best - f.abs()) * normal::ln_pdf((f - gap) / sd).exp() / sd * step;
            let exact: f64 = (0..20_000).map(|i| term(-best + (f64::from(i) + 0.5) * step)).sum();
            assert!((ln_approaches(best, &[gap], &[sd])[0] - exact.ln()).abs() < 1e-5, "{best} {gap} {sd}");
        }
    }
}
