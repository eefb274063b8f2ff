//! The GP under the recalibration of Foldager et al.'s code, where the folds overwrite the kernel of the full fit. It is
//! for reproducing their printed rows, and not a method to use.

use std::sync::Arc;

use calibo_base::{Result, component::Component};
use serde::{Deserialize, Serialize};

use super::{Gp, GpPosterior, Hyperparameters};
use crate::{
    numeric::{Points, Rng},
    problem::Observations,
    surrogate::{FitSeeds, Posterior, Prediction, Spread, Surrogate},
};

/// BoTorch's acquisitions floor the variance here.
const LEAST_VARIANCE: f64 = 1e-9;

#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GpSharingKernel(Gp);

impl Component for GpSharingKernel {
    const NAME: &'static str = "gp-sharing-kernel";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.0.check()
    }
}

impl Surrogate for GpSharingKernel {
    fn fit(&self, data: &Observations, _: FitSeeds) -> Result<Box<dyn Posterior>> {
        let whole = Arc::new(GpPosterior::new(self.0.hyperparameters(data)?, data)?);
        Ok(Box::new(Fitted { gp: self.0.clone(), latest: whole.clone(), whole, picker: None }))
    }

    fn check_size(&self, observations: usize) -> Result<()> {
        self.0.check_size(observations)
    }
}

struct Fitted {
    gp: Gp,
    whole: Arc<GpPosterior>,
    /// The latest fold's model, which predicts.
    latest: Arc<GpPosterior>,
    /// What picks once a fold has been fitted.
    picker: Option<Picker>,
}

impl Fitted {
    fn picking(&self) -> &dyn Posterior {
        self.picker.as_ref().map_or(&*self.whole, |picker| picker)
    }
}

impl Posterior for Fitted {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        self.latest.predict(points)
    }

    fn mean_and_spread(&self, points: &Points, spread: Spread) -> Result<[Vec<f64>; 2]> {
        self.picking().mean_and_spread(points, spread)
    }

    fn sampled_model(&self) -> Option<&dyn Posterior> {
        Some(self.picking())
    }

    /// A fold starts from the last one's kernel, with a fresh noise and mean.
    fn trained_on(&self, data: &Observations, seeds: FitSeeds) -> Option<Result<Box<dyn Posterior>>> {
        let fit = || -> Result<Box<dyn Posterior>> {
            let fold = self.gp.search(data, Some(self.latest.hyperparameters()))?;
            let Hyperparameters { mean, noise_variance, .. } = *self.whole.hyperparameters();
            let overwritten = Hyperparameters { mean, noise_variance, ..fold.clone() };
            // Scoring the full fit has cached its solves, except before the first pick.
            let picker = Picker(match seeds.previous() {
                Some(_) => self.whole.with_stale_solves(overwritten),
                None => self.whole.solved_anew(overwritten)?,
            });
            let latest = Arc::new(GpPosterior::new(fold, data)?);
            Ok(Box::new(Self { gp: self.gp.clone(), whole: self.whole.clone(), latest, picker: Some(picker) }))
        };
        Some(fit())
    }
}

/// The full fit with a fold's kernel k′: μ = m + k′(x, X)·α, and σ² = k′(x, x) − k′(x, X)·K⁻¹·k′(X, x).
///
/// Those formulas need not give a covariance that can be factored. So a draw has this μ and σ at each point, and the
/// correlations of the proper posterior under k′.
struct Picker(GpPosterior);

impl Picker {
    fn proper(&self) -> Result<GpPosterior> {
        self.0.solved_anew(self.0.hyperparameters().clone())
    }
}

impl Posterior for Picker {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let mut prediction = self.0.predict(points)?;
        prediction.sds().for_each(|sd| *sd = sd.max(LEAST_VARIANCE.sqrt()));
        Ok(prediction)
    }

    fn correlate(&self, points: &Points, normals: &[f64], columns: usize) -> Result<Option<Vec<f64>>> {
        self.proper()?.correlate(points, normals, columns)
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        let proper = self.proper()?;
        let [proper_means, proper_sds] = proper.mean_and_spread(points, Spread::Plain)?;
        let [means, sds] = self.mean_and_spread(points, Spread::Plain)?;
        let moved = |(i, value): (usize, f64)| means[i] + sds[i] * (value - proper_means[i]) / proper_sds[i];
        Ok(proper.draw(points, rng)?.map(|values| values.into_iter().enumerate().map(moved).collect()))
    }
}
