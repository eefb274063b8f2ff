//! One function drawn from a GP prior, as random Fourier features (Rahimi and Recht 2007).

use std::f64::consts::TAU;

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};
use rand::RngExt;

use super::{Hyperparameters, Kernel};
use crate::numeric::{
    Points, Rng,
    elementary::cos_turns,
    normal,
    simd::{PANEL, Tile, each, is_wide, vectorized},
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
    amplitudes: Vec<[f32; PANEL]>,
}

impl PriorPath {
    pub fn draw(hyper: &Hyperparameters, dim: usize, rng: &mut Rng) -> Self {
        let mut frequencies = vec![[0.0; PANEL]; PANELS * dim];
        let normals = normal::draws(rng, PANELS * PANEL * (dim + 1));
        let mut amplitudes = vec![[0.0; PANEL]; PANELS];
        let scale = (2.0 * hyper.outputscale / (PANELS * PANEL) as f64).sqrt() as f32;
        for (feature, normals) in normals.chunks_exact(dim + 1).enumerate() {
            amplitudes[feature / PANEL][feature % PANEL] = scale * normals[dim];
            // The spectral density is normal for the RBF, and Student's t with 5 degrees for Matérn 5/2.
            let stretch = match hyper.kernel {
                Kernel::Rbf => 1.0,
                Kernel::Matern52 => (5.0 / (0..5).map(|_| normal::draw(rng)).map(|z| z * z).sum::<f64>()).sqrt(),
            };
            for input in 0..dim {
                let frequency = stretch * f64::from(normals[input]) / (TAU * hyper.lengthscale(input));
                frequencies[feature / PANEL * dim + input][feature % PANEL] = frequency;
            }
        }
        Self { mean: hyper.mean, frequencies, phases: (0..PANELS).map(|_| rng.random()).collect(), amplitudes }
    }

    pub fn at(&self, points: &Points) -> Vec<f64> {
        let reach = |input: usize| max(points.column(input).iter().map(|x| x.abs()));
        let reaches: Vec<f64> = (0..points.dim()).map(reach).collect();
        let turns = |(row, reach): (&[f64; PANEL], &f64)| reach * max(row.map(f64::abs));
        if max(self.frequencies.chunks(points.dim()).map(|panel| panel.iter().zip(&reaches).map(turns).sum()))
            < MAX_SINGLE_TURNS
        {
            vectorized!(simd => self.sweep_in_single(simd, points))
        } else {
            vectorized!(simd => self.sweep_in_double(simd, points))
        }
    }

    /// The fallback for a lengthscale far below the points' spread, which the tuning problems' wide priors allow.
    #[inline(always)]
    fn sweep_in_double<S: Simd>(&self, simd: S, points: &Points) -> Vec<f64> {
        let dim = points.dim();
        let mut values = Vec::with_capacity(points.count() + 16);
        let mut x = vec![[0.0; 16]; dim];
        for blocks in points.doubles().chunks(2 * dim) {
            for (index, lanes) in blocks.iter().enumerate() {
                x[index % dim].as_chunks_mut().0[index / dim] = *lanes;
            }
            let mut sum = f32x16::splat(simd, 0.0);
            for (panel, frequencies) in self.frequencies.chunks_exact(dim).enumerate() {
                let turns = each!(feature in PANEL => {
                    let mut turns = [f64::from(self.phases[panel][feature]); 16];
                    for (x, frequencies) in x.iter().zip(frequencies) {
                        turns = each!(lane in 16 => x[lane].mul_add(frequencies[feature], turns[lane]));
                    }
                    f32x16::load_array(simd, each!(lane in 16 => (turns[lane] - turns[lane].floor()) as f32))
                });
                for (wave, amplitude) in cos_turns(turns).into_iter().zip(self.amplitudes[panel]) {
                    sum = wave.mul_add_precise(amplitude, sum);
                }
            }
            values.extend(sum.iter().map(|&sum| self.mean + f64::from(sum)));
        }
        values.truncate(points.count());
        values
    }

    #[inline(always)]
    fn sweep_in_single<S: Simd>(&self, simd: S, points: &Points) -> Vec<f64> {
        if const { is_wide::<S>() } { self.sweep::<S, 2>(simd, points) } else { self.sweep::<S, 1>(simd, points) }
    }

    /// Works through the points, `WIDTH` vectors of them at a time.
    #[inline(always)]
    fn sweep<S: Simd, const WIDTH: usize>(&self, simd: S, points: &Points) -> Vec<f64> {
        let dim = points.dim();
        let zero = f32x16::splat(simd, 0.0);
        let frequencies: Vec<[f32; PANEL]> =
            self.frequencies.iter().map(|row| row.map(|frequency| frequency as f32)).collect();
        let mut values = Vec::with_capacity(points.count() + 16 * WIDTH);
        let mut x = vec![[zero; WIDTH]; dim];
        for blocks in points.singles().chunks(WIDTH * dim) {
            for (index, &lanes) in blocks.iter().enumerate() {
                x[index % dim][index / dim] = f32x16::load_array(simd, lanes);
            }
            let mut sums = [zero; WIDTH];
            for ((frequencies, &phases), amplitudes) in
                frequencies.chunks_exact(dim).zip(&self.phases).zip(&self.amplitudes)
            {
                let mut turns = Tile::starting(simd, phases);
                turns.add_all(simd, frequencies, &x);
                for (i, sum) in sums.iter_mut().enumerate() {
                    let waves = cos_turns(each!(feature in PANEL => turns.0[feature][i]));
                    for (wave, &amplitude) in waves.iter().zip(amplitudes) {
                        *sum = wave.mul_add_precise(amplitude, *sum);
                    }
                }
            }
            values.extend(sums.iter().flat_map(|sum| sum.iter()).map(|&sum| self.mean + f64::from(sum)));
        }
        values.truncate(points.count());
        values
    }
}
