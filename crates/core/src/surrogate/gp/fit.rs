//! Chooses a GP's hyperparameters by maximising the marginal likelihood times their priors.

use calibo_base::{
    Error, Result,
    component::Component,
    settings::{positive, require},
};
use serde::{Deserialize, Serialize};

use super::{GpPosterior, Hyperparameters, Kernel, Prior, likelihood::Likelihood, posterior::check_size};
use crate::{
    numeric::lbfgsb,
    problem::Observations,
    surrogate::{FitSeeds, Posterior, Surrogate},
};

/// A GP with a constant mean, refitted by L-BFGS-B. The default is the paper's, with its synthetic priors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gp {
    /// The correlation function.
    pub kernel: Kernel,
    /// How many lengthscales it has.
    pub lengthscales: Lengthscales,
    /// The prior of each lengthscale.
    pub lengthscale_prior: Prior,
    /// The prior of the function's variance.
    pub outputscale_prior: Prior,
    /// The prior of the noise variance.
    pub noise_prior: Prior,
    /// The noise variance that the search starts from.
    pub noise_start: f64,
    /// The smallest noise variance allowed.
    pub noise_floor: f64,
    /// The most observations to fit the hyperparameters on. From a larger set, an evenly spaced subset is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_fitted: Option<usize>,
}

/// How many lengthscales a kernel has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lengthscales {
    /// One for all inputs.
    Shared,
    /// One for each input.
    PerInput,
}

impl Default for Gp {
    fn default() -> Self {
        Self {
            kernel: Kernel::Rbf,
            lengthscales: Lengthscales::Shared,
            lengthscale_prior: Prior::LogNormal { mean: 0.1, sd: 1.0 },
            outputscale_prior: Prior::Normal { mean: 1.0, sd: 2.0 },
            noise_prior: Prior::Gamma { shape: 1.1, rate: 0.05 },
            noise_start: 2.0,
            noise_floor: 1e-4,
            most_fitted: None,
        }
    }
}

impl Component for Gp {
    const NAME: &'static str = "gp";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.lengthscale_prior.check().map_err(|error| error.under("lengthscale_prior"))?;
        self.outputscale_prior.check().map_err(|error| error.under("outputscale_prior"))?;
        self.noise_prior.check().map_err(|error| error.under("noise_prior"))?;
        require("most_fitted", self.most_fitted != Some(0), "be above zero")?;
        positive("noise_floor", self.noise_floor)?;
        require("noise_start", self.noise_start >= self.noise_floor, "be at least `noise_floor`")
    }
}

impl Surrogate for Gp {
    fn fit(&self, data: &Observations, _: FitSeeds) -> Result<Box<dyn Posterior>> {
        Ok(Box::new(GpPosterior::new(self.hyperparameters(data)?, data)?))
    }

    fn check_size(&self, observations: usize) -> Result<()> {
        check_size(observations)
    }
}

impl Gp {
    /// The most probable hyperparameters, as found from the protocol's starting point.
    pub fn hyperparameters(&self, data: &Observations) -> Result<Hyperparameters> {
        self.search(data, None)
    }

    /// Searches for them, starting from the outputscale and the lengthscales of `kernel` if it is given.
    pub(super) fn search(&self, data: &Observations, kernel: Option<&Hyperparameters>) -> Result<Hyperparameters> {
        self.check()?;
        if let Some(most) = self.most_fitted.filter(|&most| data.count() > most) {
            return self.search(&data.select(&Vec::from_iter((0..most).map(|i| i * data.count() / most))), kernel);
        }
        check_size(data.count())?;
        let lengthscales = match self.lengthscales {
            Lengthscales::Shared => 1,
            Lengthscales::PerInput => data.x().dim(),
        };
        let likelihood = Likelihood::new(data, lengthscales);
        let (mut start, mut lower) = (vec![0.0; 3 + lengthscales], vec![f64::NEG_INFINITY; 3 + lengthscales]);
        (start[0], lower[0]) = (self.noise_start, self.noise_floor);
        let scales =
            kernel.into_iter().flat_map(|kernel| [&kernel.outputscale].into_iter().chain(&kernel.lengthscales));
        start[2..].iter_mut().zip(scales).for_each(|(free, &scale)| *free = inverse_softplus(scale));
        let objective = |free: &[f64]| {
            let usable = |(loss, gradient): &(f64, Vec<f64>)| (loss + gradient.iter().sum::<f64>()).is_finite();
            // Where the arithmetic breaks down, a huge but finite loss makes the line search step back.
            self.loss(&likelihood, free, data.count()).filter(usable).unwrap_or_else(|| (1e10, vec![0.0; free.len()]))
        };
        let free = lbfgsb::minimize(objective, start, lower);
        Ok(self.constrain(&free.ok_or_else(|| Error::failure("the search for the GP's hyperparameters broke down"))?))
    }

    /// `free` is the noise variance, the mean, and the inverse softplus of the outputscale and lengthscales.
    fn constrain(&self, free: &[f64]) -> Hyperparameters {
        Hyperparameters {
            kernel: self.kernel,
            noise_variance: free[0],
            mean: free[1],
            outputscale: softplus(free[2]),
            lengthscales: free[3..].iter().map(|&x| softplus(x)).collect(),
        }
    }

    /// The negative log posterior per observation, as BoTorch scales it, and its gradient in `free`.
    fn loss(&self, likelihood: &Likelihood, free: &[f64], n: usize) -> Option<(f64, Vec<f64>)> {
        let hyper = self.constrain(free);
        let (mut loss, slopes) = likelihood.evaluate(&hyper)?;
        let mut with_prior = |prior: Prior, value: f64, slope: f64| {
            let (ln_density, derivative) = prior.ln_density(value);
            loss -= ln_density;
            slope - derivative
        };
        let mut gradient = vec![
            with_prior(self.noise_prior, hyper.noise_variance, slopes.noise_variance),
            slopes.mean,
            with_prior(self.outputscale_prior, hyper.outputscale, slopes.outputscale) * sigmoid(free[2]),
        ];
        for ((&value, &slope), &x) in hyper.lengthscales.iter().zip(&slopes.lengthscales).zip(&free[3..]) {
            gradient.push(with_prior(self.lengthscale_prior, value, slope) * sigmoid(x));
        }
        Some((loss / n as f64, gradient.into_iter().map(|slope| slope / n as f64).collect()))
    }
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + libm::log1p(libm::exp(-x.abs()))
}

fn inverse_softplus(y: f64) -> f64 {
    y + libm::log(-libm::expm1(-y))
}

fn sigmoid(x: f64) -> f64 {
    (1.0 + libm::exp(-x)).recip()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::{Gp, Kernel, Likelihood};
    use crate::problem::Observations;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let x = Array2::from_shape_fn((23, 3), |(i, j)| ((i * i + 7 * j * i + j) as f64).sin());
        let y = x.rows().into_iter().map(|x| x[0] * x[1] + x[2].cos()).collect();
        let noise = (0..23).map(|i| 0.01 * f64::from(i)).collect();
        let data = Observations::new(x, y).unwrap().with_noise_variances(noise).unwrap();
        for kernel in [Kernel::Rbf, Kernel::Matern52] {
            for free in [vec![0.2, -0.3, 0.5, 0.1], vec![0.05, 0.4, -0.6, 0.9, -0.4, 1.7]] {
                let gp = Gp { kernel, ..Gp::default() };
                let likelihood = Likelihood::new(&data, free.len() - 3);
                for (i, slope) in gp.loss(&likelihood, &free, 23).unwrap().1.into_iter().enumerate() {
                    let at = |step: f64| {
                        let mut moved = free.clone();
                        moved[i] += step;
                        gp.loss(&likelihood, &moved, 23).unwrap().0
                    };
                    assert!((slope - (at(1e-6) - at(-1e-6)) / 2e-6).abs() < 1e-7, "{kernel:?} {i}");
                }
            }
        }
    }
}
