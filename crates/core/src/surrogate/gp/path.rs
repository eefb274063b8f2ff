//! One function drawn from a GP prior, as random Fourier features (Rahimi and Recht 2007).

use std::f64::consts::TAU;

use fearless_simd::{Simd, SimdBase, f32x16};
use rand::RngExt;

use super::{Hyperparameters, Kernel};
use crate::numeric::{
    Points, Rng,
    elementary::cos_turns,
    normal,
    simd::{PANEL, accumulate, vectorized},
    summary::max,
};

/// 205 panels hold 1,025 features, which is BoTorch's 1,024 rounded up. Every draw has new features, so the
/// draws' covariance is exactly the kernel's.
const PANELS: usize = 205;
/// Up to this many turns, single precision keeps a phase accurate to a thousandth of a turn.
const MAX_SINGLE_TURNS: f64 = 4096.0;

pub(super) struct PriorPath {
    mean: f64,
    /// The frequencies in turns per unit of input, by panel and then by input.
    frequencies: Vec<[f64; PANEL]>,
    phases: Vec<[f32; PANEL]>,
    amplitudes: Vec<f32>,
}

impl PriorPath {
    pub fn draw(hyper: &Hyperparameters, dim: usize, rng: &mut Rng) -> Self {
        let mut frequencies = vec![[0.0; PANEL]; PANELS * dim];
        for feature in 0..PANELS * PANEL {
            // The spectral density is normal for the RBF, and Student's t with 5 degrees for Matérn 5/2.
            let stretch = match hyper.kernel {
                Kernel::Rbf => 1.0,
                Kernel::Matern52 => (5.0 / (0..5).map(|_| normal::draw(rng)).map(|z| z * z).sum::<f64>()).sqrt(),
            };
            for input in 0..dim {
                let frequency = stretch * normal::draw(rng) / (TAU * hyper.lengthscale(input));
                frequencies[feature / PANEL * dim + input][feature % PANEL] = frequency;
            }
        }
        let scale = (2.0 * hyper.outputscale / (PANELS * PANEL) as f64).sqrt();
        Self {
            mean: hyper.mean,
            frequencies,
            phases: (0..PANELS).map(|_| rng.random()).collect(),
            amplitudes: (0..PANELS * PANEL).map(|_| (scale * normal::draw(rng)) as f32).collect(),
        }
    }

    pub fn at(&self, points: &Points) -> Vec<f64> {
        let reach = |input: usize| max(points.column(input).iter().map(|x| x.abs()));
        let reaches: Vec<f64> = (0..points.dim()).map(reach).collect();
        let turns = |(row, reach): (&[f64; PANEL], &f64)| reach * max(row.map(f64::abs));
        if max(self.frequencies.chunks(points.dim()).map(|panel| panel.iter().zip(&reaches).map(turns).sum()))
            < MAX_SINGLE_TURNS
        {
            vectorized!(simd => self.sweep(simd, points))
        } else {
            vectorized!(_simd => self.sweep_in_double(points))
        }
    }

    /// The fallback for a lengthscale far below the points' spread, which the tuning problems' wide priors allow.
    #[inline(always)]
    fn sweep_in_double(&self, points: &Points) -> Vec<f64> {
        let (mut values, mut turns) = (vec![self.mean; points.count()], vec![0.0; points.count()]);
        for (feature, &amplitude) in self.amplitudes.iter().enumerate() {
            let (panel, lane) = (feature / PANEL, feature % PANEL);
            turns.fill(f64::from(self.phases[panel][lane]));
            for (input, row) in self.frequencies[panel * points.dim()..][..points.dim()].iter().enumerate() {
                for (turns, x) in turns.iter_mut().zip(points.column(input)) {
                    *turns = x.mul_add(row[lane], *turns);
                }
            }
            for (value, turns) in values.iter_mut().zip(&turns) {
                *value += f64::from(amplitude * cos_turns((turns - turns.floor()) as f32));
            }
        }
        values
    }

    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, points: &Points) -> Vec<f64> {
        let dim = points.dim();
        let zero = f32x16::splat(simd, 0.0);
        let frequencies: Vec<[f32; PANEL]> =
            self.frequencies.iter().map(|row| row.map(|frequency| frequency as f32)).collect();
        let mut values = Vec::with_capacity(points.count() + 16);
        let mut x = vec![zero; dim];
        let mut waves = [[0.0; 16]; PANEL * PANEL];
        for block in points.singles().chunks_exact(dim) {
            for (x, lanes) in x.iter_mut().zip(block) {
                *x = f32x16::from_slice(simd, lanes);
            }
            let mut sums = [0.0f32; 16];
            // A few panels at a time, so that the cosines run as one long loop within the L1 cache.
            for first in (0..PANELS).step_by(PANEL) {
                for (panel, waves) in (first..).zip(waves.as_chunks_mut::<PANEL>().0) {
                    let mut turns = [zero; PANEL];
                    for (turns, &phase) in turns.iter_mut().zip(&self.phases[panel]) {
                        *turns = f32x16::splat(simd, phase);
                    }
                    turns = accumulate(simd, turns, &frequencies[panel * dim..][..dim], &x);
                    for j in 0..PANEL {
                        waves[j] = *turns[j];
                    }
                }
                for wave in waves.as_flattened_mut() {
                    *wave = cos_turns(*wave);
                }
                for (wave, &amplitude) in waves.iter().zip(&self.amplitudes[first * PANEL..]) {
                    for lane in 0..16 {
                        sums[lane] = wave[lane].mul_add(amplitude, sums[lane]);
                    }
                }
            }
            values.extend(sums.map(|sum| self.mean + f64::from(sum)));
        }
        values.truncate(points.count());
        values
    }
}
