//! A 5×5 convolution without padding, then 2×2 max-pooling and ReLU. Channels lie innermost.

use fearless_simd::{Select, Simd, SimdBase, f32x16};

use super::{
    dense::Dense,
    product::{LANES, Matrix, ROWS, accumulate},
};
use crate::numeric::simd::vectorized;

const KERNEL: usize = 5;

/// It takes `SIDE`² pixels of `CHANNELS` each. `RUN` is the floats in a row of the kernel, rounded up to eights.
pub struct Convolution<const SIDE: usize, const CHANNELS: usize, const RUN: usize> {
    /// Applied to every patch.
    pub kernel: Dense,
    /// For each output of the latest batch: where the patch that won its pool starts in the image.
    winners: Matrix,
}

impl<const SIDE: usize, const CHANNELS: usize, const RUN: usize> Convolution<SIDE, CHANNELS, RUN> {
    pub const FAN_IN: usize = KERNEL * Self::WIDTH;
    const WIDTH: usize = KERNEL * CHANNELS;
    const LINE: usize = SIDE * CHANNELS;
    const CONVOLVED: usize = SIDE - KERNEL + 1;
    const POOLED: usize = Self::CONVOLVED / 2;

    /// `filters` is a multiple of 16.
    pub fn new(filters: usize, start: impl FnMut(bool) -> f32) -> Self {
        Self { kernel: Dense::new(Self::FAN_IN, filters, start), winners: Matrix::default() }
    }

    #[inline(always)]
    fn patch(position: usize) -> usize {
        position / Self::CONVOLVED * Self::LINE + position % Self::CONVOLVED * CHANNELS
    }

    pub fn forward(&mut self, input: &Matrix, output: &mut Matrix) {
        let width = Self::POOLED * Self::POOLED * self.kernel.outputs;
        output.resize(input.rows, width);
        self.winners.resize(input.rows, width);
        vectorized!(simd => self.sweep(simd, input, output));
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, input: &Matrix, output: &mut Matrix) {
        let (zero, positions, filters) =
            (f32x16::splat(simd, 0.0), Self::CONVOLVED * Self::CONVOLVED, self.kernel.outputs);
        let mut convolved = vec![zero; positions.next_multiple_of(ROWS)];
        for (index, panel) in self.kernel.weights.chunks_exact(Self::FAN_IN + 1).enumerate() {
            for image in 0..input.rows {
                let pixels = input.row(image);
                for (tile, sums) in convolved.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
                    let mut patches = [pixels; ROWS];
                    for (r, patch) in patches.iter_mut().enumerate() {
                        *patch = &pixels[Self::patch((tile * ROWS + r).min(positions - 1))..]
                            [..(KERNEL - 1) * Self::LINE + Self::WIDTH];
                    }
                    let mut tile = [f32x16::load_array(simd, panel[Self::FAN_IN]); ROWS];
                    for line in 0..KERNEL {
                        let mut rows = patches;
                        for row in &mut rows {
                            *row = &row[line * Self::LINE..];
                        }
                        tile = accumulate(simd, tile, rows, &panel[line * Self::WIDTH..][..Self::WIDTH]);
                    }
                    *sums = tile;
                }
                for pool in 0..Self::POOLED * Self::POOLED {
                    let corner = 2 * (pool / Self::POOLED * Self::CONVOLVED + pool % Self::POOLED);
                    // Starting from zero is the ReLU.
                    let (mut best, mut winner) = (zero, zero);
                    for position in [corner, corner + 1, corner + Self::CONVOLVED, corner + Self::CONVOLVED + 1] {
                        let wins = convolved[position].simd_gt(best);
                        best = wins.select(convolved[position], best);
                        winner = wins.select(f32x16::splat(simd, Self::patch(position) as f32), winner);
                    }
                    best.store_slice(&mut output.row_mut(image)[pool * filters + index * LANES..][..LANES]);
                    winner.store_slice(&mut self.winners.row_mut(image)[pool * filters + index * LANES..][..LANES]);
                }
            }
        }
    }

    /// Writes the gradient, and the slopes in the input if asked. `slopes` must be zero where the
    /// ReLU was shut. Only each pool's winner counts, which saves three quarters of the work.
    pub fn backward(&mut self, input: &Matrix, slopes: &Matrix, mut input_slopes: Option<&mut Matrix>) {
        if let Some(input_slopes) = &mut input_slopes {
            input_slopes.resize(input.rows, SIDE * Self::LINE);
            input_slopes.cells.fill(0.0);
        }
        let filters = self.kernel.outputs;
        let (mut weights, mut sums, mut biases) =
            (vec![[[0.0f32; RUN]; KERNEL]; filters], vec![[[0.0f32; RUN]; KERNEL]; filters], vec![0.0; filters]);
        let entries = || (0..filters).flat_map(|filter| (0..Self::FAN_IN).map(move |cell| (filter, cell)));
        for (filter, cell) in entries() {
            let (row, lane) = self.kernel.position(cell, filter);
            weights[filter][cell / Self::WIDTH][cell % Self::WIDTH] = self.kernel.weights[row][lane];
        }
        let mut active = vec![(0, 0.0); Self::POOLED * Self::POOLED];
        vectorized!(_simd => for image in 0..input.rows {
            let (winners, slopes, origin) = (self.winners.row(image), slopes.row(image), image * input.stride);
            for filter in 0..filters {
                let mut count = 0;
                for (winners, slopes) in winners.chunks_exact(filters).zip(slopes.chunks_exact(filters)) {
                    active[count] = (origin + winners[filter] as u16 as usize, slopes[filter]);
                    count += usize::from(slopes[filter] != 0.0);
                }
                let active = &active[..count];
                // Short lines are summed together, and long ones in turn: either way they fill the registers.
                if RUN <= LANES {
                    biases[filter] += Self::gather(&mut sums[filter], &input.cells, active);
                } else {
                    for (line, sum) in sums[filter].iter_mut().enumerate() {
                        let total = Self::gather(std::array::from_mut(sum), &input.cells[line * Self::LINE..], active);
                        biases[filter] += if line == 0 { total } else { 0.0 };
                    }
                }
                let Some(Matrix { cells, .. }) = &mut input_slopes else { continue };
                for (line, weights) in weights[filter].into_iter().enumerate() {
                    let cells = &mut cells[line * Self::LINE..];
                    for &(start, slope) in active {
                        let pixels = &mut cells[start..start + RUN];
                        for cell in 0..RUN {
                            pixels[cell] = weights[cell].mul_add(slope, pixels[cell]);
                        }
                    }
                }
            }
        });
        for (filter, cell) in entries() {
            let (row, lane) = self.kernel.position(cell, filter);
            self.kernel.gradient[row][lane] = sums[filter][cell / Self::WIDTH][cell % Self::WIDTH];
        }
        for (filter, bias) in biases.into_iter().enumerate() {
            let (row, lane) = self.kernel.position(Self::FAN_IN, filter);
            self.kernel.gradient[row][lane] = bias;
        }
    }

    /// Adds each patch's first `LINES` lines times its slope, and returns the slopes' sum.
    #[inline(always)]
    fn gather<const LINES: usize>(sums: &mut [[f32; RUN]; LINES], pixels: &[f32], patches: &[(usize, f32)]) -> f32 {
        let (mut held, mut total) = (*sums, 0.0);
        for &(start, slope) in patches {
            let patch = &pixels[start..start + (LINES - 1) * Self::LINE + RUN];
            for line in 0..LINES {
                for cell in 0..RUN {
                    held[line][cell] = patch[line * Self::LINE + cell].mul_add(slope, held[line][cell]);
                }
            }
            total += slope;
        }
        *sums = held;
        total
    }
}
