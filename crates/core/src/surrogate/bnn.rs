//! Mean-field Bayesian networks, trained by Bayes by Backprop (Blundell et al. 2015).

use calibo_base::{
    Result,
    component::Component,
    settings::{positive, require, within},
};
use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::{
    Conventions, Draw, FitSeeds, Posterior, Prediction, Spread, Surrogate,
    network::{
        committee::Committee,
        gradient::Backpropagation,
        shape::{Shape, Weights, check_hidden},
    },
};
use crate::{
    numeric::{
        Points, Rng,
        adam::Adam,
        elementary::{exp_f32, sqrt_f32},
        normal,
        simd::{aligned, vectorized},
        summary::mean,
    },
    problem::Observations,
};

/// The paper's BNN: two hidden layers.
pub type Bnn = BayesianNetwork<false>;
/// The paper's BNN Small: one hidden layer.
pub type BnnSmall = BayesianNetwork<true>;

/// A ReLU network with an independent Gaussian on every weight and bias. `SMALL` chooses the
/// name and the defaults. The defaults are those of the published runs, and leave the model nearly collapsed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default = "BayesianNetwork::<SMALL>::default", deny_unknown_fields)]
pub struct BayesianNetwork<const SMALL: bool> {
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// The SD of the zero-mean prior in each layer, with the output layer last.
    pub prior_sds: Vec<f64>,
    /// Full-batch steps of Adam, each with one draw of the weights.
    pub epochs: usize,
    /// Adam's learning rate.
    pub learning_rate: f64,
    /// The weight of the KL divergence in the loss. The divergence is averaged over the parameters.
    pub kl_weight: f64,
    /// How many draws of the weights a prediction uses.
    pub draws: usize,
    /// If set, the loss is the negative evidence lower bound under noise of this SD, so the KL divergence counts
    /// for less as rows are added. Predictions then have a noise term: this SD, or the training error if that is larger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noise_sd: Option<f64>,
}

impl<const SMALL: bool> Default for BayesianNetwork<SMALL> {
    fn default() -> Self {
        let (hidden, prior_sds, learning_rate) =
            if SMALL { (vec![10], vec![1.0, 0.01], 0.1) } else { (vec![30, 10], vec![1.0, 1.0 / 900.0, 0.01], 4e-3) };
        Self { hidden, prior_sds, epochs: 500, learning_rate, kl_weight: 1.0, draws: 100, noise_sd: None }
    }
}

impl<const SMALL: bool> Component for BayesianNetwork<SMALL> {
    const NAME: &'static str = if SMALL { "bnn-small" } else { "bnn" };
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        check_hidden(&self.hidden)?;
        let layers = self.hidden.len() + 1;
        require("prior_sds", self.prior_sds.len() == layers, "hold one SD per hidden layer, and one for the output")?;
        self.prior_sds.iter().try_for_each(|&sd| positive("prior_sds", sd))?;
        within("epochs", self.epochs, 1..=1_000_000)?;
        within("draws", self.draws, 1..=100_000)?;
        require("kl_weight", self.kl_weight >= 0.0, "not be negative")?;
        positive("noise_sd", self.noise_sd.unwrap_or(1.0))?;
        positive("learning_rate", self.learning_rate)
    }
}

impl<const SMALL: bool> Surrogate for BayesianNetwork<SMALL> {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        self.check()?;
        let shape = Shape::new(data.x().dim(), &self.hidden);
        let mut rng = seeds.step.rng();
        let mut field = MeanField::new(&shape, &self.prior_sds, &mut rng);
        if self.noise_sd.is_some() {
            // Start with a small σ. Weights as spread out as the prior would drown the data's gradient in noise.
            field.parameters[shape.len()..].fill(-3.0);
        }
        let adam = Adam::new(self.learning_rate, 2 * shape.len());
        self.train(shape, field, adam, data, &mut rng)
    }

    fn conventions(&self) -> Conventions {
        Conventions::new(Spread::Sqrt, Draw::Independent)
    }
}

impl<const SMALL: bool> BayesianNetwork<SMALL> {
    fn train(
        &self,
        shape: Shape,
        mut field: MeanField,
        mut adam: Adam,
        data: &Observations,
        rng: &mut Rng,
    ) -> Result<Box<dyn Posterior>> {
        // MSE + 2σ²·KL/n is the negative evidence lower bound times 2σ²/n, up to a constant.
        let scale = self.noise_sd.map_or(1.0, |sd| 2.0 * sd * sd * shape.parameters() as f64 / data.count() as f64);
        field.weigh_divergence(&shape, &self.prior_sds, scale * self.kl_weight);
        let members = field.train(&shape, data, &mut adam, [self.epochs, self.draws], rng);
        let committee = Committee { shape, members, noise_sd: 0.0 };
        let squared_error = || -> Result<f64> {
            let fitted = committee.predict(data.x())?.mean;
            Ok(mean(fitted.iter().zip(data.y()).map(|(fitted, y)| (fitted - y) * (fitted - y))))
        };
        let noise_variance = self.noise_sd.map(|sd| squared_error().map(|error| error.max(sd * sd))).transpose()?;
        Ok(Box::new(Trained { settings: self.clone(), committee, noise_variance, field, adam }))
    }
}

/// Draws of the weights, and the state that training stopped in.
struct Trained<const SMALL: bool> {
    settings: BayesianNetwork<SMALL>,
    committee: Committee,
    noise_variance: Option<f64>,
    field: MeanField,
    adam: Adam,
}

impl<const SMALL: bool> Posterior for Trained<SMALL> {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let prediction = self.committee.predict(points)?;
        let Some(noise_variance) = self.noise_variance else { return Ok(prediction) };
        let Prediction { mean, sd, .. } = prediction;
        Ok(Prediction::new(mean, sd.iter().map(|sd| (sd * sd + noise_variance).sqrt()).collect()).with_latent_sd(sd))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        self.committee.draw(points, rng)
    }

    fn trained_on(&self, data: &Observations, seeds: FitSeeds) -> Option<Result<Box<dyn Posterior>>> {
        let shape = self.committee.shape.clone();
        Some(self.settings.train(shape, self.field.clone(), self.adam.clone(), data, &mut seeds.step.rng()))
    }
}

/// The variational distribution. Padding has a prior SD of zero, and so stays at zero.
#[derive(Clone)]
struct MeanField {
    /// Every μ, then every ρ = ln(σ/σ₀), with σ₀ the prior's SD.
    parameters: Weights,
    prior_sds: Weights,
    /// The KL weight per parameter. `kl_precisions` holds this divided by each σ₀².
    kl_share: f32,
    kl_precisions: Weights,
    /// σ/σ₀ in the latest draw. `offsets` holds that draw's weights minus μ.
    sd_ratios: Weights,
    offsets: Weights,
}

impl MeanField {
    fn new(shape: &Shape, prior_sds: &[f64], rng: &mut Rng) -> Self {
        let zeros = aligned(0.0, shape.len());
        let mut parameters = shape.initial_weights(rng);
        parameters.extend_from_slice(&zeros);
        Self {
            parameters,
            prior_sds: shape.fill(|layer, _, _| prior_sds[layer] as f32),
            kl_share: 0.0,
            kl_precisions: zeros.clone(),
            sd_ratios: zeros.clone(),
            offsets: zeros,
        }
    }

    fn weigh_divergence(&mut self, shape: &Shape, prior_sds: &[f64], kl_weight: f64) {
        let share = kl_weight / shape.parameters() as f64;
        self.kl_share = share as f32;
        self.kl_precisions = shape.fill(|layer, _, _| (share / (prior_sds[layer] * prior_sds[layer])) as f32);
    }

    /// Trains for `epochs`, and returns `draws` sets of weights.
    fn train(
        &mut self,
        shape: &Shape,
        data: &Observations,
        adam: &mut Adam,
        [epochs, draws]: [usize; 2],
        rng: &mut Rng,
    ) -> Vec<Weights> {
        let mut weights = aligned(0.0, shape.len());
        let mut error_gradient = weights.clone();
        let mut gradient = aligned(0.0, 2 * shape.len());
        let mut members = vec![weights.clone(); draws];
        vectorized!(simd => {
            let mut pass = Backpropagation::new(simd, shape, data);
            for _ in 0..epochs {
                self.draw(simd, rng, &mut weights);
                pass.run(&weights, &mut error_gradient);
                self.gradient(&error_gradient, &mut gradient);
                adam.step_with(&mut self.parameters, &gradient, sqrt_f32);
            }
            for weights in &mut members {
                self.draw(simd, rng, weights);
            }
        });
        members
    }

    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, rng: &mut Rng, weights: &mut [f32]) {
        normal::fill(simd, rng, &mut self.offsets);
        let (means, log_ratios) = self.parameters.split_at(weights.len());
        for (ratio, &log_ratio) in self.sd_ratios.iter_mut().zip(log_ratios) {
            *ratio = exp_f32(log_ratio);
        }
        let sds = self.prior_sds.iter().zip(self.sd_ratios.iter());
        for (((weight, offset), mean), (prior_sd, ratio)) in
            weights.iter_mut().zip(self.offsets.iter_mut()).zip(means).zip(sds)
        {
            *offset *= prior_sd * ratio;
            *weight = mean + *offset;
        }
    }

    /// The loss's gradient in `parameters`, from the error's gradient in the latest draw. A weight's
    /// KL divergence is −ρ + (e^2ρ + μ²/σ₀² − 1)/2.
    #[inline(always)]
    fn gradient(&self, error_gradient: &[f32], gradient: &mut [f32]) {
        let (of_means, of_log_ratios) = gradient.split_at_mut(error_gradient.len());
        let priors = self.parameters.iter().zip(self.kl_precisions.iter());
        for ((slope, &error), (mean, &precision)) in of_means.iter_mut().zip(error_gradient).zip(priors) {
            *slope = mean.mul_add(precision, error);
        }
        let draws = self.offsets.iter().zip(self.sd_ratios.iter());
        for ((slope, &error), (offset, &ratio)) in of_log_ratios.iter_mut().zip(error_gradient).zip(draws) {
            *slope = ratio.mul_add(ratio, -1.0).mul_add(self.kl_share, error * offset);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{MeanField, Shape};
    use crate::numeric::Seed;

    /// The draw is fixed, and a linear error c·w replaces the network's error, whose gradient has its own test.
    #[test]
    fn the_gradient_matches_finite_differences() {
        let shape = Shape::new(2, &[4]);
        let seed = Seed::of(["bnn"]);
        let len = shape.len();
        let mut field = MeanField::new(&shape, &[1.0, 0.2], &mut seed.rng());
        field.weigh_divergence(&shape, &[1.0, 0.2], 1.0);
        let log_ratios = shape.fill(|layer, unit, input| 0.2 * (unit + input) as f32 - 0.5 * layer as f32);
        field.parameters[len..].copy_from_slice(&log_ratios);
        let c = shape.fill(|_, unit, input| (unit as f32 - 1.3 * input as f32).sin());
        let mut gradient = vec![0.0; 2 * len];
        field.draw(fearless_simd::Fallback::new(), &mut seed.rng(), &mut vec![0.0; len]);
        field.gradient(&c, &mut gradient);
        for i in (0..len).filter(|&i| field.prior_sds[i] > 0.0) {
            let [mean, prior_sd, c] = [field.parameters[i], field.prior_sds[i], c[i]].map(f64::from);
            let log_sd = prior_sd.ln() + f64::from(log_ratios[i]);
            let noise = f64::from(field.offsets[i]) / log_sd.exp();
            let loss = |mean: f64, log_sd: f64| {
                let kl =
                    prior_sd.ln() - log_sd + ((2.0 * log_sd).exp() + mean * mean) / (2.0 * prior_sd * prior_sd) - 0.5;
                c * (mean + log_sd.exp() * noise) + kl / 17.0
            };
            let by_mean = (loss(mean + 1e-6, log_sd) - loss(mean - 1e-6, log_sd)) / 2e-6;
            let by_log_sd = (loss(mean, log_sd + 1e-6) - loss(mean, log_sd - 1e-6)) / 2e-6;
            assert!((f64::from(gradient[i]) - by_mean).abs() < 1e-5);
            assert!((f64::from(gradient[len + i]) - by_log_sd).abs() < 1e-5);
        }
    }
}
