//! Matrix products in tiles of six rows by 16 columns, which fill twelve AVX2 registers.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};

pub const LANES: usize = 16;
pub const ROWS: usize = 6;

pub type Lanes = [f32; LANES];
pub type Tile<S> = [f32x16<S>; ROWS];

/// Adds `Σₖ rows[r][k] · panel[k]` to `sums[r]`.
#[inline(always)]
pub fn accumulate<S: Simd>(simd: S, mut sums: Tile<S>, rows: [&[f32]; ROWS], panel: &[Lanes]) -> Tile<S> {
    let depth = panel.len();
    let [a, b, c, d, e, f] = rows;
    let rows = [&a[..depth], &b[..depth], &c[..depth], &d[..depth], &e[..depth], &f[..depth]];
    for k in 0..depth {
        let column = f32x16::load_array(simd, panel[k]);
        for r in 0..ROWS {
            sums[r] = column.mul_add_precise(f32x16::splat(simd, rows[r][k]), sums[r]);
        }
    }
    sums
}

/// Rows of floats, each padded with zeros to whole lanes.
#[derive(Default)]
pub struct Matrix {
    pub rows: usize,
    pub stride: usize,
    pub cells: Vec<f32>,
}

impl Matrix {
    /// Its cells are left as they were, since whoever resizes it writes them all. The slack at the
    /// end lets a tile read past the last row's edge.
    pub fn resize(&mut self, rows: usize, columns: usize) {
        (self.rows, self.stride) = (rows, columns.next_multiple_of(LANES));
        self.cells.resize(rows * self.stride + LANES, 0.0);
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.cells[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn all_mut(&mut self) -> &mut [f32] {
        &mut self.cells[..self.rows * self.stride]
    }
}

/// `output = input · W + bias`. Each panel of `weights` holds 16 columns of W: a row per input, and the bias last.
#[inline(always)]
pub fn affine<S: Simd>(simd: S, input: &Matrix, weights: &[Lanes], depth: usize, output: &mut Matrix) {
    output.resize(input.rows, weights.len() / (depth + 1) * LANES);
    for (index, panel) in weights.chunks_exact(depth + 1).enumerate() {
        for first in (0..input.rows).step_by(ROWS) {
            let mut rows = [input.row(first); ROWS];
            for (r, row) in rows.iter_mut().enumerate() {
                *row = input.row((first + r).min(input.rows - 1));
            }
            let sums = accumulate(simd, [f32x16::load_array(simd, panel[depth]); ROWS], rows, &panel[..depth]);
            for (row, sum) in (first..input.rows).zip(sums) {
                sum.store_slice(&mut output.row_mut(row)[index * LANES..][..LANES]);
            }
        }
    }
}

/// The gradient of `affine` in its weights, laid out as they are: `inputᵀ · slopes`, then the slopes' sums.
#[inline(always)]
pub fn outer<S: Simd>(simd: S, input: &Matrix, slopes: &Matrix, depth: usize, gradient: &mut [Lanes]) {
    let zero = f32x16::splat(simd, 0.0);
    // Both factors are gathered into short runs first, so that the inner loop reads from the L1 cache.
    let panels = gradient.len() / (depth + 1);
    let mut columns = Vec::with_capacity(panels * input.rows);
    for (index, panel) in gradient.chunks_exact_mut(depth + 1).enumerate() {
        let mut total = zero;
        for row in 0..input.rows {
            let column = f32x16::from_slice(simd, &slopes.row(row)[index * LANES..][..LANES]);
            total += column;
            columns.push(column);
        }
        panel[depth] = *total;
    }
    let mut strip = vec![[0.0; 8]; input.rows];
    for first in (0..depth).step_by(ROWS) {
        for (row, cells) in strip.iter_mut().enumerate() {
            cells.copy_from_slice(&input.cells[row * input.stride + first..][..8]);
        }
        for (panel, columns) in gradient.chunks_exact_mut(depth + 1).zip(columns.chunks_exact(input.rows)) {
            let mut sums = [zero; ROWS];
            for (cells, column) in strip.iter().zip(columns) {
                for r in 0..ROWS {
                    sums[r] = column.mul_add_precise(f32x16::splat(simd, cells[r]), sums[r]);
                }
            }
            for r in 0..ROWS {
                if first + r < depth {
                    panel[first + r] = *sums[r];
                }
            }
        }
    }
}
