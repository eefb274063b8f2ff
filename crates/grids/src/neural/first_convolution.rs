//! The CNN's first block: 16 filters of 5×5 over a grey image, then pooling. A vector holds the 16 filters.

use super::{
    matrix::Aligned,
    pooling::pool,
    vector::{LANES, Lanes, Machine, Vector, load, store},
    winograd::{self, BIAS_POINT, KERNEL, OUTPUTS, POINTS},
};

pub const SIDE: usize = 28;
pub const POOLED: usize = (SIDE + 1 - KERNEL) / 2;
pub const TAPS: usize = KERNEL * KERNEL;
pub const PRODUCTS: usize = 2 * POOLED * POINTS;

/// The weights with each column in Winograd's form, and the bias last. With one channel, transforming
/// the rows too would cost more than it saves.
#[inline(always)]
pub fn transform<M: Machine>(machine: M, weights: &[Lanes]) -> Aligned {
    let mut filters = Aligned::zeros(POINTS * KERNEL + 1);
    for x in 0..KERNEL {
        store(winograd::kernel(load(machine, &weights[x..], KERNEL)), &mut filters[x..], KERNEL);
    }
    filters[POINTS * KERNEL] = weights[TAPS];
    filters
}

/// Computes four lines of outputs at a time, with `products` as scratch space.
#[inline(always)]
pub fn forward<M: Machine>(
    machine: M,
    filters: &[Lanes],
    pixels: &[f32],
    products: &mut [Lanes],
    output: &mut [Lanes],
) {
    let bias = machine.load(&filters[POINTS * KERNEL]);
    let zero = machine.splat(0.0);
    let mut bands = [[[0.0; 2 * LANES]; POINTS]; 2 * POOLED / OUTPUTS];
    for (index, band) in bands.iter_mut().enumerate() {
        let pixels = &pixels[index * OUTPUTS * SIDE..][..POINTS * SIDE];
        for left in [0, SIDE - LANES] {
            let mut lines = [zero; POINTS];
            for (y, line) in lines.iter_mut().enumerate() {
                *line = machine.load(&pixels[y * SIDE + left..].as_chunks().0[0]);
            }
            for (cells, line) in band.iter_mut().zip(winograd::inputs(lines)) {
                cells[left..left + LANES].copy_from_slice(&line.lanes());
            }
        }
    }
    let products = &mut products.as_chunks_mut::<POINTS>().0[..2 * POOLED];
    for (band, output) in bands.iter().zip(output.as_chunks_mut::<{ 2 * POOLED }>().0) {
        for (point, line) in band.iter().enumerate() {
            let taps = &filters[point * KERNEL..][..KERNEL];
            let start = if point == BIAS_POINT { bias } else { zero };
            let products = &mut products.as_flattened_mut()[point..];
            if M::IS_WIDE {
                slide::<M, 12>(machine, taps, line, start, products);
            } else {
                slide::<M, 4>(machine, taps, line, start, products);
            }
        }
        for (x, [left, right]) in products.as_chunks().0.iter().enumerate() {
            let (left, right) = (load(machine, left, 1), load(machine, right, 1));
            let (left, right) = (winograd::outputs(left), winograd::outputs(right));
            output[x] = pool([left[0], left[1], right[0], right[1]]).lanes();
            output[POOLED + x] = pool([left[2], left[3], right[2], right[3]]).lanes();
        }
    }
}

/// Slides one point's taps along its line, `RUN` places at a time.
#[inline(always)]
fn slide<M: Machine, const RUN: usize>(
    machine: M,
    taps: &[Lanes],
    line: &[f32; 2 * LANES],
    start: M::Vector,
    products: &mut [Lanes],
) {
    for run in 0..2 * POOLED / RUN {
        let left = run * RUN;
        let mut sums = [start; RUN];
        for (offset, tap) in taps.iter().enumerate() {
            let tap = machine.load(tap);
            for (x, sum) in sums.iter_mut().enumerate() {
                *sum = tap.scale_add(line[left + x + offset], *sum);
            }
        }
        store(sums, &mut products[left * POINTS..], POINTS);
    }
}

/// Adds one image's share to the gradient. Only the corner that won each pool has a slope, so each filter
/// reads the pixel under its own winner and skips the other three.
#[inline(always)]
pub fn differentiate<M: Machine>(
    machine: M,
    pixels: &[f32],
    output: &[Lanes],
    slopes: &[Lanes],
    gradient: &mut [Lanes],
) {
    // Interleaving each line with the next puts the four corners of a pool side by side.
    let lines = &pixels.as_chunks::<SIDE>().0[..SIDE];
    let mut woven = [[0.0; 2 * SIDE]; SIDE - 1];
    for (y, woven) in woven.iter_mut().enumerate() {
        for x in 0..SIDE {
            (woven[2 * x], woven[2 * x + 1]) = (lines[y][x], lines[y + 1][x]);
        }
    }
    if M::IS_WIDE {
        add_lines::<M, KERNEL>(machine, &woven, 0, output, slopes, gradient);
    } else {
        for top in 0..KERNEL {
            add_lines::<M, 1>(machine, &woven, top, output, slopes, gradient);
        }
    }
}

/// Adds the gradient of `LINES` lines of the filters, starting at `top`. The bias is updated when `top` is 0.
#[inline(always)]
fn add_lines<M: Machine, const LINES: usize>(
    machine: M,
    woven: &[[f32; 2 * SIDE]],
    top: usize,
    output: &[Lanes],
    slopes: &[Lanes],
    gradient: &mut [Lanes],
) {
    let mut bias = machine.load(&gradient[TAPS]);
    let taps = &mut gradient[top * KERNEL..][..LINES * KERNEL];
    let mut sums = [[bias; KERNEL]; LINES];
    for (sum, tap) in sums.as_flattened_mut().iter_mut().zip(&*taps) {
        *sum = machine.load(tap);
    }
    let rows = output.as_chunks::<POOLED>().0.iter().zip(slopes.as_chunks::<POOLED>().0);
    for (y, (output, slopes)) in rows.enumerate() {
        let woven = &woven[2 * y + top..][..LINES];
        for x in 0..POOLED {
            let winners = machine.load(&output[x]);
            let slope = machine.load(&slopes[x]).where_above(winners, 0.0);
            bias = bias + slope;
            for line in 0..LINES {
                for (offset, sum) in sums[line].iter_mut().enumerate() {
                    let corners = &woven[line][4 * x + 2 * offset..].as_chunks().0[0];
                    *sum = winners.choose(corners).mul_add(slope, *sum);
                }
            }
        }
    }
    for (sum, tap) in sums.as_flattened().iter().zip(taps) {
        *tap = sum.lanes();
    }
    if top == 0 {
        gradient[TAPS] = bias.lanes();
    }
}
