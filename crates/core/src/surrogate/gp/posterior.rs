//! Predictions and draws of a GP that has seen observations.

use calibo_base::{Error, Result};
use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};

use super::{
    Hyperparameters,
    likelihood::{Factored, Likelihood, noise_variances},
    path::PriorPath,
};
use crate::{
    numeric::{
        Points, Rng,
        cholesky::InverseFactor,
        normal,
        simd::{PANEL, accumulate, vectorized},
    },
    problem::Observations,
    surrogate::{Posterior, Prediction},
};

/// Time grows with the cube of the observations, and memory with the square.
const MAX_OBSERVATIONS: usize = 5000;

pub(super) fn check_size(data: &Observations) -> Result<()> {
    if data.count() <= MAX_OBSERVATIONS {
        return Ok(());
    }
    let message = format!("the GP takes at most {MAX_OBSERVATIONS} observations, not {}", data.count());
    Err(Error::input(message).hint("fit it on a sample of the rows, or choose another surrogate"))
}

/// A GP conditioned on observations, under fixed hyperparameters.
#[derive(Debug, Clone)]
pub struct GpPosterior {
    hyper: Hyperparameters,
    data: Observations,
    factor: InverseFactor,
    alpha: Vec<f64>,
}

impl GpPosterior {
    /// Conditions the prior that `hyper` describes on `data`.
    pub fn new(hyper: Hyperparameters, data: &Observations) -> Result<Self> {
        check_size(data)?;
        hyper.check(data.x().dim())?;
        let Some(Factored { factor, alpha, .. }) = Likelihood::new(data, hyper.lengthscales.len()).factor(&hyper)
        else {
            return Err(Error::failure("the GP's covariance matrix is not positive definite")
                .hint("standardise the inputs and the objective, or allow more noise"));
        };
        Ok(Self { hyper, data: data.clone(), factor, alpha })
    }

    /// The rows of L⁻¹ in panels, each as long as its last row.
    fn panels(&self) -> Vec<Vec<[f64; PANEL]>> {
        let n = self.data.count();
        let panel = |first: usize| {
            let mut panel = vec![[0.0; PANEL]; n.min(first + PANEL)];
            for i in first..panel.len() {
                panel.iter_mut().zip(self.factor.row(i)).for_each(|(column, &entry)| column[i - first] = entry);
            }
            panel
        };
        (0..n).step_by(PANEL).map(panel).collect()
    }

    /// Returns k·`weights` and |`panels`·k|² for each point, where k holds its covariances with the observations.
    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, points: &Points, weights: &[f64], panels: &[Vec<[f64; PANEL]>]) -> [Vec<f64>; 2] {
        let n = self.data.count();
        let dim = points.dim();
        let zero = f64x8::splat(simd, 0.0);
        let scales: Vec<f64> = (0..dim).map(|input| self.hyper.lengthscale(input).recip()).collect();
        // The observed points in lengthscales: by panel, then by input.
        let mut observed = vec![[0.0; PANEL]; n.div_ceil(PANEL) * dim];
        for ((i, input), x) in self.data.x().rows().indexed_iter() {
            observed[i / PANEL * dim + input][i % PANEL] = x * scales[input];
        }
        let mut values = vec![[0.0; 8]; n.next_multiple_of(PANEL) + 1];
        let (mut scaled, mut covariances) = (vec![zero; dim], vec![zero; n]);
        let [mut products, mut norms] = [(); 2].map(|()| Vec::with_capacity(points.count() + 8));
        for block in points.doubles().chunks_exact(dim) {
            for ((scaled, x), &scale) in scaled.iter_mut().zip(block).zip(&scales) {
                *scaled = f64x8::from_slice(simd, x) * scale;
            }
            for (values, panel) in values.as_chunks_mut::<PANEL>().0.iter_mut().zip(observed.chunks_exact(dim)) {
                let mut sums = [zero; PANEL];
                for (&x, others) in scaled.iter().zip(panel) {
                    for j in 0..PANEL {
                        let difference = x - others[j];
                        sums[j] = difference.mul_add_precise(difference, sums[j]);
                    }
                }
                for j in 0..PANEL {
                    values[j] = *sums[j];
                }
            }
            self.hyper.kernel.apply(simd, self.hyper.outputscale, values[..n.next_multiple_of(2)].as_flattened_mut());
            let (mut product, mut norm) = (zero, zero);
            for ((covariance, value), &weight) in covariances.iter_mut().zip(&values).zip(weights) {
                *covariance = f64x8::from_slice(simd, value);
                product = covariance.mul_add_precise(weight, product);
            }
            for panel in panels {
                for whitened in accumulate(simd, [zero; PANEL], panel, &covariances) {
                    norm = whitened.mul_add_precise(whitened, norm);
                }
            }
            products.extend_from_slice(product.as_slice());
            norms.extend_from_slice(norm.as_slice());
        }
        products.truncate(points.count());
        norms.truncate(points.count());
        [products, norms]
    }

    fn project(&self, points: &Points, weights: &[f64], panels: &[Vec<[f64; PANEL]>]) -> [Vec<f64>; 2] {
        vectorized!(simd => self.sweep(simd, points, weights, panels))
    }
}

impl Posterior for GpPosterior {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        points.check_dim(self.data.x().dim())?;
        let [offsets, explained] = self.project(points, &self.alpha, &self.panels());
        let sd = |noise: f64| {
            explained.iter().map(|part| ((self.hyper.outputscale - part).max(0.0) + noise).sqrt()).collect()
        };
        let mean = offsets.iter().map(|offset| self.hyper.mean + offset).collect();
        Ok(Prediction::new(mean, sd(self.hyper.noise_variance)).with_latent_sd(sd(0.0)))
    }

    /// A path of the prior, moved onto the data by Matheron's rule (Wilson et al. 2020).
    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        points.check_dim(self.data.x().dim())?;
        let path = PriorPath::draw(&self.hyper, points.dim(), rng);
        let mut misses = path.at(self.data.x());
        for ((miss, y), variance) in misses.iter_mut().zip(self.data.y()).zip(noise_variances(&self.data, &self.hyper))
        {
            *miss = y - *miss - variance.sqrt() * normal::draw(rng);
        }
        let [updates, _] = self.project(points, &self.factor.solve(&misses), &[]);
        Ok(Some(path.at(points).iter().zip(updates).map(|(prior, update)| prior + update).collect()))
    }
}
