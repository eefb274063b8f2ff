//! The chance that a batch beats the best result so far.

use std::sync::Arc;

use calibo_base::Result;

use super::Optimizer;
use crate::{
    acquisition::ExpectedImprovement,
    numeric::{Points, normal},
    problem::{Goal, Point},
};

const DRAWS: usize = 1000;
/// Of a larger batch, only the first experiments count.
const MOST_POINTS: usize = 100;

impl Optimizer {
    /// The chance that at least one of these experiments works, meets the requirements, and measures better than the
    /// best so far. There is none before the first fit, or unless one objective is maximised or minimised.
    pub fn chance_of_improvement(&self, points: &[Point]) -> Result<Option<f64>> {
        let is_optimum = self.objectives == 1 && matches!(self.goal(), Goal::Maximize | Goal::Minimize);
        if !is_optimum || self.is_starting() || !self.history.has_results(0) || points.is_empty() {
            return Ok(None);
        }
        let scorer = self.scorer(Arc::new(ExpectedImprovement::default()))?;
        let points = Points::new(self.space.encode_points(&points[..points.len().min(MOST_POINTS)])?);
        let (fit, best) = (&scorer.objectives[0], scorer.best(|value| value));
        let best = if scorer.achieved.is_empty() { f64::INFINITY } else { best };
        let prediction = fit.posterior.predict(&points)?;
        let latent = prediction.latent_sd.as_ref().unwrap_or(&prediction.sd);
        let [_, ln_chances] = scorer.risks.ln_chances(&points)?;
        let factor = fit.correlation_factor(&points)?;
        let mut rng = self.stream("chance").rng();
        // The function is drawn, and the noise and the risks are integrated exactly.
        let mut misses = 0.0;
        for _ in 0..DRAWS {
            let normals = Vec::from_iter((0..points.count()).map(|_| normal::draw(&mut rng)));
            for sign in [-1.0, 1.0] {
                let miss = |point: usize| {
                    let z = sign * factor[point].iter().zip(&normals).map(|(weight, z)| weight * z).sum::<f64>();
                    let noise = (prediction.sd[point].powi(2) - latent[point].powi(2)).max(1e-300).sqrt();
                    1.0 - libm::exp(ln_chances[point])
                        * normal::cdf((best - prediction.mean[point] - z * latent[point]) / noise)
                };
                misses += (0..points.count()).map(miss).product::<f64>() / (2 * DRAWS) as f64;
            }
        }
        Ok(Some(calibrated(1.0 - misses)))
    }
}

/// Picks lie where the model happens to be most hopeful, and the model may be wrong, so its own chance is too extreme.
/// This is Platt's (1999) correction with a floor and a ceiling, fitted on the problems that the defaults were chosen on.
fn calibrated(chance: f64) -> f64 {
    let chance = chance.clamp(1e-4, 1.0 - 1e-4);
    0.01 + 0.93 / (1.0 + libm::exp(0.23 - 0.69 * libm::log(chance / (1.0 - chance))))
}
