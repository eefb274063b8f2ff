//! Matrix products, in tiles of rows by vectors that fill the registers.

use super::{
    matrix::{Aligned, Matrix},
    vector::{LANES, Lanes, Machine, Vector},
};

/// Adds `Σₖ left(r, k) · right[p][k]` to `sums[r][p]`, in order of `k`.
#[inline(always)]
pub fn accumulate<M: Machine, const ROWS: usize, const PANELS: usize>(
    machine: M,
    mut sums: [[M::Vector; PANELS]; ROWS],
    depth: usize,
    left: impl Fn(usize, usize) -> f32,
    mut right: [&[Lanes]; PANELS],
) -> [[M::Vector; PANELS]; ROWS] {
    for panel in &mut right {
        *panel = &panel[..depth];
    }
    for k in 0..depth {
        let mut columns = [machine.splat(0.0); PANELS];
        for (column, panel) in columns.iter_mut().zip(right) {
            *column = machine.load(&panel[k]);
        }
        for (r, sums) in sums.iter_mut().enumerate() {
            let factor = machine.splat(left(r, k));
            for p in 0..PANELS {
                sums[p] = columns[p].mul_add(factor, sums[p]);
            }
        }
    }
    sums
}

/// How many of the remaining panels the next wide tile takes. A tile of one is slow, so four are split two and two.
fn panels_to_take(remaining: usize) -> usize {
    if remaining == 4 { 2 } else { remaining.min(3) }
}

/// `output = input · W + bias`. Each panel of `weights` holds 16 columns of W: a row per input, and the bias last.
#[inline(always)]
pub fn affine<M: Machine>(machine: M, input: &Matrix, weights: &[Lanes], depth: usize, output: &mut Matrix) {
    let panels = weights.len() / (depth + 1);
    let mut first = 0;
    output.resize(input.rows, panels * LANES);
    while first < panels {
        first += match panels_to_take(panels - first) {
            _ if !M::IS_WIDE => affine_panels::<M, 6, 1>(machine, input, weights, depth, first, output),
            1 => affine_panels::<M, 8, 1>(machine, input, weights, depth, first, output),
            2 => affine_panels::<M, 8, 2>(machine, input, weights, depth, first, output),
            _ => affine_panels::<M, 8, 3>(machine, input, weights, depth, first, output),
        };
    }
}

/// Computes `PANELS` panels of the output, starting at `first`, and returns `PANELS`.
#[inline(always)]
fn affine_panels<M: Machine, const ROWS: usize, const PANELS: usize>(
    machine: M,
    input: &Matrix,
    weights: &[Lanes],
    depth: usize,
    first: usize,
    output: &mut Matrix,
) -> usize {
    let mut panels = [weights; PANELS];
    let mut biases = [machine.splat(0.0); PANELS];
    for p in 0..PANELS {
        panels[p] = &weights[(first + p) * (depth + 1)..];
        biases[p] = machine.load(&panels[p][depth]);
    }
    for top in (0..input.rows).step_by(ROWS) {
        let mut rows = [input.all(); ROWS];
        for (r, row) in rows.iter_mut().enumerate() {
            *row = &input.row((top + r).min(input.rows - 1))[..depth];
        }
        let sums = accumulate(machine, [biases; ROWS], depth, |r, k| rows[r][k], panels);
        for (r, sums) in sums.iter().enumerate() {
            if top + r < input.rows {
                let cells = &mut output.vectors_mut(top + r)[first..][..PANELS];
                for p in 0..PANELS {
                    cells[p] = sums[p].lanes();
                }
            }
        }
    }
    PANELS
}

/// The gradient of `affine` in its weights, in the weights' layout: `inputᵀ · slopes`, then the slopes' sums.
#[inline(always)]
pub fn outer<M: Machine>(machine: M, input: &Matrix, slopes: &Matrix, depth: usize, gradient: &mut [Lanes]) {
    // Both factors are gathered into runs first, so that the inner loop reads memory in order.
    let panels = slopes.width;
    let mut columns = Aligned::zeros(slopes.width * input.rows);
    for (panel, column) in columns.chunks_exact_mut(input.rows).enumerate() {
        let mut total = machine.splat(0.0);
        for (row, cells) in column.iter_mut().enumerate() {
            *cells = slopes.vectors(row)[panel];
            total = total + machine.load(cells);
        }
        gradient[panel * (depth + 1) + depth] = total.lanes();
    }
    let mut strip = Aligned::zeros(input.rows);
    for block in 0..depth.div_ceil(LANES) {
        for (row, cells) in strip.iter_mut().enumerate() {
            *cells = input.vectors(row)[block];
        }
        let strip = Strip { cells: &strip, top: block * LANES, depth };
        let mut first = 0;
        while first < panels {
            let columns = &columns[first * input.rows..];
            let gradient = &mut gradient[first * (depth + 1)..];
            first += match panels_to_take(panels - first) {
                _ if !M::IS_WIDE => strip.multiply::<M, 6, 1>(machine, columns, gradient),
                1 => strip.multiply::<M, 8, 1>(machine, columns, gradient),
                2 => strip.multiply::<M, 8, 2>(machine, columns, gradient),
                _ => strip.multiply::<M, 8, 3>(machine, columns, gradient),
            };
        }
    }
}

/// Sixteen inputs of every row, starting at input `top`. A whole row has `depth` inputs.
struct Strip<'a> {
    cells: &'a [Lanes],
    top: usize,
    depth: usize,
}

impl Strip<'_> {
    /// Writes the gradient of these inputs' weights in the first `PANELS` panels, and returns `PANELS`.
    #[inline(always)]
    fn multiply<M: Machine, const ROWS: usize, const PANELS: usize>(
        &self,
        machine: M,
        columns: &[Lanes],
        gradient: &mut [Lanes],
    ) -> usize {
        let batch = self.cells.len();
        let mut panels = [columns; PANELS];
        for (p, panel) in panels.iter_mut().enumerate() {
            *panel = &columns[p * batch..];
        }
        for lane in (0..LANES.min(self.depth - self.top)).step_by(ROWS) {
            let lane = lane.min(LANES - ROWS);
            let zeros = [[machine.splat(0.0); PANELS]; ROWS];
            let sums = accumulate(machine, zeros, batch, |r, k| self.cells[k][lane + r], panels);
            for (r, sums) in sums.iter().enumerate() {
                let input = self.top + lane + r;
                if input < self.depth {
                    for p in 0..PANELS {
                        gradient[p * (self.depth + 1) + input] = sums[p].lanes();
                    }
                }
            }
        }
        PANELS
    }
}
