//! The model that an optimiser fits to its results.

use calibo_base::Result;
use ndarray::Axis;

use crate::{
    numeric::{Points, Seed},
    problem::{Domain, Observations, Scale},
    surrogate::{
        Conventions, FitSeeds, Gp, Posterior, Prediction, Surrogate,
        gp::{GpPosterior, Hyperparameters},
    },
};

/// How the objective is modelled.
pub(super) enum Model<'a> {
    /// A GP whose hyperparameters are chosen already, on the scale of the fit.
    Gp(Hyperparameters),
    Other(&'a dyn Surrogate, Seed),
}

impl Model<'_> {
    pub fn conventions(&self) -> Conventions {
        if let Self::Other(surrogate, _) = self { surrogate.conventions() } else { Gp::default().conventions() }
    }
}

/// The results, on the scale that the model sees: the objective times `sign`, standardised by `scale`.
pub(super) struct Training<'a> {
    domain: &'a Domain,
    /// Each action with its result. Guesses at pending results follow the first `measured`.
    results: Vec<(usize, f64)>,
    measured: usize,
    pub sign: f64,
    scale: Scale,
}

impl<'a> Training<'a> {
    pub fn new(domain: &'a Domain, results: &[(usize, f64)], sign: f64, is_standardised: bool) -> Self {
        let measured = results.len();
        let values: Vec<f64> = results.iter().map(|(_, value)| sign * value).collect();
        let scale = if is_standardised { Scale::of(&values) } else { Scale { mean: 0.0, sd: 1.0 } };
        let results = results.iter().zip(values).map(|(&(action, _), value)| (action, scale.apply(value))).collect();
        Self { domain, results, measured, sign, scale }
    }

    /// The lowest measured value.
    pub fn best(&self) -> f64 {
        self.results[..self.measured].iter().map(|(_, value)| *value).fold(f64::INFINITY, f64::min)
    }

    pub fn observations(&self) -> Result<Observations> {
        let (actions, values): (Vec<usize>, Vec<f64>) = self.results.iter().copied().unzip();
        let data = Observations::new(self.points(&actions).rows().to_owned(), values)?;
        let noise = actions.iter().map(|&action| self.domain.actions()[action].noise_variance);
        let noise: Vec<f64> = noise.map(|variance| variance / (self.scale.sd * self.scale.sd)).collect();
        if noise.iter().any(|&variance| variance > 0.0) { data.with_noise_variances(noise) } else { Ok(data) }
    }

    pub fn points(&self, actions: &[usize]) -> Points {
        let rows: Vec<usize> = actions.iter().map(|&action| self.domain.actions()[action].point).collect();
        Points::new(self.domain.points().rows().select(Axis(0), &rows))
    }

    /// Adds a guess at the result of each action, one SD worse than predicted. That turns later picks away from them.
    pub fn guess(&mut self, actions: &[usize], posterior: &dyn Posterior) -> Result<()> {
        let Prediction { mean, sd, latent_sd } = posterior.predict(&self.points(actions))?;
        let best = self.best();
        let guesses = mean.iter().zip(latent_sd.unwrap_or(sd)).map(|(mean, sd)| mean.max(best) + sd);
        self.results.extend(actions.iter().copied().zip(guesses));
        Ok(())
    }

    pub fn fit(&self, model: &Model) -> Result<Box<dyn Posterior>> {
        let mut data = self.observations()?;
        let mut prior = match model {
            Model::Gp(prior) => prior.clone(),
            Model::Other(surrogate, seed) => return surrogate.fit(&data, FitSeeds::new(*seed, 0)),
        };
        // A guess is taken as exact. With noise, the GP would see a gain in measuring right beside it.
        if self.results.len() > self.measured {
            let shared = std::mem::replace(&mut prior.noise_variance, 1e-6);
            let own = |row: usize| shared + data.noise_variances().map_or(0.0, |variances| variances[row]);
            let noise = (0..data.count()).map(|row| if row < self.measured { own(row) } else { 0.0 }).collect();
            data = data.with_noise_variances(noise)?;
        }
        Ok(Box::new(GpPosterior::new(prior, &data)?))
    }

    /// The fit, turned back to the objective's own sign and units.
    pub fn fit_in_units(&self, model: &Model) -> Result<Box<dyn Posterior>> {
        Ok(Box::new(InUnits { posterior: self.fit(model)?, sign: self.sign, scale: self.scale }))
    }
}

struct InUnits {
    posterior: Box<dyn Posterior>,
    sign: f64,
    scale: Scale,
}

impl Posterior for InUnits {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let mut prediction = self.posterior.predict(points)?;
        prediction.mean.iter_mut().for_each(|mean| *mean = self.sign * self.scale.undo(*mean));
        prediction.sds().for_each(|sd| *sd *= self.scale.sd);
        Ok(prediction)
    }
}
