//! Predictions and draws of a GP that has seen observations.

use std::sync::OnceLock;

use calibo_base::{Error, Result};
use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};
use ndarray::{ArrayView1, Axis, concatenate, s};

use super::{
    Hyperparameters,
    likelihood::{Factored, noise_variances},
    path::PriorPath,
};
use crate::{
    numeric::{
        Points, Rng,
        cholesky::InverseFactor,
        normal,
        simd::{PANEL, Tile, aligned, each, is_wide, vectorized},
    },
    problem::Observations,
    surrogate::{Posterior, Prediction},
};

/// Time grows with the cube of the observations, and memory with the square.
const MAX_OBSERVATIONS: usize = 5000;

/// What GPyTorch adds to the diagonal of a covariance that it cannot factor, as that of thousands of points nearly
/// always is.
const JITTER: f64 = 1e-8;

pub(super) fn check_size(observations: usize) -> Result<()> {
    if observations <= MAX_OBSERVATIONS {
        return Ok(());
    }
    let message = format!("the GP takes at most {MAX_OBSERVATIONS} observations, not {observations}");
    Err(Error::input(message).hint("fit it on a sample of the rows, or choose another surrogate"))
}

/// A GP conditioned on observations, under fixed hyperparameters.
#[derive(Debug, Clone)]
pub struct GpPosterior {
    hyper: Hyperparameters,
    data: Observations,
    pub(super) factor: InverseFactor,
    pub(super) alpha: Vec<f64>,
    panels: OnceLock<Vec<Vec<[f64; PANEL]>>>,
}

impl GpPosterior {
    /// Conditions the prior that `hyper` describes on `data`.
    pub fn new(hyper: Hyperparameters, data: &Observations) -> Result<Self> {
        check_size(data.count())?;
        Self::of_any_size(hyper, data)
    }

    pub(crate) fn of_any_size(hyper: Hyperparameters, data: &Observations) -> Result<Self> {
        hyper.check(data.x().dim())?;
        let Some(Factored { factor, alpha, .. }) = Factored::once(data, &hyper) else {
            return Err(Error::failure("the GP's covariance matrix is not positive definite")
                .hint("standardise the inputs and the objective, or allow more noise"));
        };
        Ok(Self { hyper, data: data.clone(), factor, alpha, panels: OnceLock::new() })
    }

    pub(super) fn hyperparameters(&self) -> &Hyperparameters {
        &self.hyper
    }

    /// This model with other hyperparameters in its formulas, but the solves that it made with its own. The result is
    /// no posterior of any prior.
    pub(super) fn with_stale_solves(&self, hyper: Hyperparameters) -> Self {
        Self { hyper, ..self.clone() }
    }

    /// This model under other hyperparameters.
    pub(super) fn solved_anew(&self, hyper: Hyperparameters) -> Result<Self> {
        Self::of_any_size(hyper, &self.data)
    }

    /// The rows of the Cholesky factor of the function's correlations between a few points.
    pub(crate) fn correlation_factor(&self, points: &Points) -> Vec<Vec<f64>> {
        let prior = |x: ArrayView1<f64>, others: &Points| {
            let square = |(input, (a, b)): (usize, (&f64, &f64))| ((a - b) / self.hyper.lengthscale(input)).powi(2);
            let mut row =
                Vec::from_iter(others.rows().outer_iter().map(|y| x.iter().zip(y).enumerate().map(square).sum()));
            vectorized!(simd => self.hyper.kernel.apply(simd, self.hyper.outputscale, &mut row));
            row
        };
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for (point, x) in points.rows().outer_iter().enumerate() {
            let [explained, _] = self.project(points, &self.factor.solve(&prior(x, self.data.x())), &[]);
            let mut row = Vec::new();
            for (other, (prior, explained)) in prior(x, points).into_iter().zip(explained).enumerate().take(point + 1) {
                let earlier = rows.get(other).unwrap_or(&row);
                let rest = prior - explained - row.iter().zip(earlier).map(|(a, b)| a * b).sum::<f64>();
                row.push(if other < point {
                    rest / earlier[other]
                } else {
                    rest.max(1e-12 * prior).max(1e-300).sqrt()
                });
            }
            rows.push(row);
        }
        for row in &mut rows {
            let sd = row.iter().map(|cell| cell * cell).sum::<f64>().sqrt();
            row.iter_mut().for_each(|cell| *cell /= sd);
        }
        rows
    }

    /// The rows of L⁻¹ in panels, each as long as its last row.
    fn panels(&self) -> &[Vec<[f64; PANEL]>] {
        let n = self.data.count();
        let panel = |first: usize| {
            let mut panel = vec![[0.0; PANEL]; n.min(first + PANEL)];
            for i in first..panel.len() {
                (0..=i).for_each(|column| panel[column][i - first] = self.factor.at(i, column));
            }
            panel
        };
        self.panels.get_or_init(|| (0..n).step_by(PANEL).map(panel).collect())
    }

    /// Returns k·`weights` and |`panels`·k|² for each point, where k holds its covariances with the observations.
    fn project(&self, points: &Points, weights: &[f64], panels: &[Vec<[f64; PANEL]>]) -> [Vec<f64>; 2] {
        vectorized!(simd => self.project_with(simd, points, weights, panels))
    }

    #[inline(always)]
    fn project_with<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        weights: &[f64],
        panels: &[Vec<[f64; PANEL]>],
    ) -> [Vec<f64>; 2] {
        if const { is_wide::<S>() } {
            self.sweep::<S, 4>(simd, points, weights, panels)
        } else {
            self.sweep::<S, 1>(simd, points, weights, panels)
        }
    }

    /// Works through the points, `WIDTH` vectors of them at a time.
    #[inline(always)]
    fn sweep<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        points: &Points,
        weights: &[f64],
        panels: &[Vec<[f64; PANEL]>],
    ) -> [Vec<f64>; 2] {
        const TOGETHER: usize = 4;
        let n = self.data.count();
        let dim = points.dim();
        let zero = f64x8::splat(simd, 0.0);
        let scales: Vec<f64> = (0..dim).map(|input| self.hyper.lengthscale(input).recip()).collect();
        // The observed points in lengthscales: a few of them together, by input.
        let mut observed = vec![[0.0; TOGETHER]; n.div_ceil(TOGETHER) * dim];
        for ((i, input), x) in self.data.x().rows().indexed_iter() {
            observed[i / TOGETHER * dim + input][i % TOGETHER] = x * scales[input];
        }
        let mut covariances = aligned([[0.0; 8]; WIDTH], n.next_multiple_of(TOGETHER));
        let mut scaled = vec![[zero; WIDTH]; dim];
        let [mut products, mut norms] = [(); 2].map(|()| Vec::with_capacity(points.count() + 8 * WIDTH));
        for blocks in points.doubles().chunks(WIDTH * dim) {
            for (i, block) in blocks.chunks_exact(dim).enumerate() {
                for ((scaled, &x), &scale) in scaled.iter_mut().zip(block).zip(&scales) {
                    scaled[i] = f64x8::load_array(simd, x) * scale;
                }
            }
            for (distances, others) in
                covariances.as_chunks_mut::<TOGETHER>().0.iter_mut().zip(observed.chunks_exact(dim))
            {
                let mut sums = [[zero; WIDTH]; TOGETHER];
                for (x, others) in scaled.iter().zip(others) {
                    for (sums, &other) in sums.iter_mut().zip(others) {
                        let legs = each!(i in WIDTH => x[i] - other);
                        *sums = each!(i in WIDTH => legs[i].mul_add_precise(legs[i], sums[i]));
                    }
                }
                *distances = each!(other in TOGETHER => each!(i in WIDTH => *sums[other][i]));
            }
            let distances = covariances[..n.next_multiple_of(2)].as_flattened_mut().as_flattened_mut();
            self.hyper.kernel.apply(simd, self.hyper.outputscale, distances);
            let mut product = Tile([[zero; WIDTH]]);
            for (&weight, k) in weights.iter().zip(covariances.iter()) {
                product.add(simd, &[weight], each!(i in WIDTH => f64x8::load_array(simd, k[i])));
            }
            let mut norm = [zero; WIDTH];
            for panel in panels {
                let mut whitened = Tile([[zero; WIDTH]; PANEL]);
                for (weights, k) in panel.iter().zip(covariances.iter()) {
                    whitened.add(simd, weights, each!(i in WIDTH => f64x8::load_array(simd, k[i])));
                }
                for row in whitened.0 {
                    norm = each!(i in WIDTH => row[i].mul_add_precise(row[i], norm[i]));
                }
            }
            for (product, norm) in product.0[0].iter().zip(&norm) {
                products.extend_from_slice(product.as_slice());
                norms.extend_from_slice(norm.as_slice());
            }
        }
        products.truncate(points.count());
        norms.truncate(points.count());
        [products, norms]
    }
}

impl Posterior for GpPosterior {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        points.check_dim(self.data.x().dim())?;
        let [offsets, explained] = self.project(points, &self.alpha, self.panels());
        let sd = |noise: f64| {
            explained.iter().map(|part| ((self.hyper.outputscale - part).max(0.0) + noise).sqrt()).collect()
        };
        let mean = offsets.iter().map(|offset| self.hyper.mean + offset).collect();
        Ok(Prediction::new(mean, sd(self.hyper.noise_variance)).with_latent_sd(sd(0.0)))
    }

    /// Factor the covariance of the observations and the first `columns` points together. The factor's lower right
    /// block is then that of the points' posterior covariance, and any later point's row is L⁻¹·k.
    fn correlate(&self, points: &Points, normals: &[f64], columns: usize) -> Result<Option<Vec<f64>>> {
        let sds = self.predict(points)?.latent_sd.unwrap_or_default();
        let (observed, columns) = (self.data.count(), columns.min(points.count()));
        let size = observed + columns;
        let x = concatenate![Axis(0), self.data.x().rows(), points.rows().slice(s![..columns, ..])];
        let mut variances = noise_variances(&self.data, &self.hyper);
        variances.resize(size, JITTER);
        let joint = Self::of_any_size(
            Hyperparameters { noise_variance: 0.0, ..self.hyper.clone() },
            &Observations::new(x, vec![0.0; size])?.with_noise_variances(variances)?,
        )?;
        // L⁻ᵀ·(0, z), so that k·weights is a point's row of the factor times z.
        let weight = |column: usize| {
            (column.max(observed)..size).map(|row| joint.factor.at(row, column) * normals[row - observed]).sum()
        };
        let weights: Vec<f64> = (0..size).map(weight).collect();
        let [shared, explained] = joint.project(points, &weights, joint.panels());
        let own = |point: usize| match weights.get(observed + point) {
            Some(weight) => JITTER * weight,
            None => normals[point] * (self.hyper.outputscale + JITTER - explained[point]).max(0.0).sqrt(),
        };
        Ok(Some((0..points.count()).map(|point| (shared[point] + own(point)) / sds[point]).collect()))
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
