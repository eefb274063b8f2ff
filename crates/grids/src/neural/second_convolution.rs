//! The CNN's second block: 32 filters of 5×5 over 12×12 pixels of 16 channels, then pooling.
//! Channels lie innermost. The forward pass is Winograd's, and the backward pass visits only the
//! outputs that pooling and ReLU kept.

use super::{
    first_convolution::{POOLED as SIDE, TAPS},
    matrix::Aligned,
    pooling::{pool, winner},
    product::accumulate,
    vector::{LANES, Lanes, Machine, Vector, load, store},
    winograd::{self, BIAS_POINT, KERNEL, OUTPUTS, POINTS},
};

pub const FILTERS: usize = 32;
pub const FAN_IN: usize = TAPS * LANES;
pub const FEATURES: usize = POOLED * POOLED * FILTERS;
/// The vectors in an image's input.
pub const AREA: usize = SIDE * SIDE;
/// How many images are processed together. More would overflow the L1 cache.
pub const GROUP: usize = 2;

const POOLED: usize = (SIDE + 1 - KERNEL) / 2;
const PANELS: usize = FILTERS / LANES;
/// An image's 8×8 outputs are four tiles of 4×4. Tiles are numbered by image, then column, then row.
const TILES: usize = 4 * GROUP;

/// The forward pass.
pub struct Filters {
    /// The filters in Winograd's form, indexed by horizontal point, vertical point, panel and channel.
    taps: Aligned,
    biases: [Lanes; PANELS],
    /// The inputs after the horizontal transform, by point, image, column of tiles and line.
    lines: Aligned,
    /// The inputs of one horizontal point after the vertical transform too, by vertical point and tile.
    inputs: Aligned,
    /// The products of the inputs and the filters, by tile, panel and point.
    products: Aligned,
    /// The products after the vertical output transform, by tile, panel, line and horizontal point.
    columns: Aligned,
}

impl Default for Filters {
    fn default() -> Self {
        Self {
            taps: Aligned::zeros(POINTS * POINTS * PANELS * LANES),
            biases: [[0.0; LANES]; PANELS],
            lines: Aligned::zeros(POINTS * GROUP * 2 * SIDE),
            inputs: Aligned::zeros(POINTS * TILES),
            products: Aligned::zeros(TILES * PANELS * POINTS),
            columns: Aligned::zeros(TILES * PANELS * OUTPUTS * POINTS),
        }
    }
}

impl Filters {
    #[inline(always)]
    pub fn set<M: Machine>(&mut self, machine: M, weights: &[Lanes]) {
        for (panel, weights) in weights.chunks_exact(FAN_IN + 1).enumerate() {
            self.biases[panel] = weights[FAN_IN];
            for channel in 0..LANES {
                let mut across = [[machine.splat(0.0); POINTS]; KERNEL];
                for (y, line) in across.iter_mut().enumerate() {
                    *line = winograd::kernel(load(machine, &weights[y * KERNEL * LANES + channel..], LANES));
                }
                let [a, b, c, d, e] = across;
                for point in 0..POINTS {
                    let cells = &mut self.taps[point * POINTS * FILTERS + panel * LANES + channel..];
                    store(winograd::kernel([a[point], b[point], c[point], d[point], e[point]]), cells, FILTERS);
                }
            }
        }
    }

    /// Takes up to `GROUP` images, one after the other.
    #[inline(always)]
    pub fn forward<M: Machine>(&mut self, machine: M, input: &[Lanes], output: &mut [Lanes]) {
        let (lines, inputs, products) = (&mut *self.lines, &mut *self.inputs, &mut *self.products);
        let columns = &mut *self.columns;
        for (image, input) in input.as_chunks::<AREA>().0.iter().enumerate() {
            for y in 0..SIDE {
                for column in 0..2 {
                    let line = winograd::inputs(load(machine, &input[y * SIDE + column * OUTPUTS..], 1));
                    store(line, &mut lines[(2 * image + column) * SIDE + y..], GROUP * 2 * SIDE);
                }
            }
        }
        for (across, taps) in self.taps.as_chunks::<{ POINTS * FILTERS }>().0.iter().enumerate() {
            for tile in 0..TILES {
                let lines = &lines[(across * GROUP * 2 + tile / 2) * SIDE + tile % 2 * OUTPUTS..];
                store(winograd::inputs(load(machine, lines, 1)), &mut inputs[tile..], TILES);
            }
            for (down, taps) in taps.as_chunks::<FILTERS>().0.iter().enumerate() {
                let is_biased = across == BIAS_POINT && down == BIAS_POINT;
                let starts = if is_biased { &self.biases } else { &[[0.0; LANES]; PANELS] };
                let inputs = &inputs[down * TILES..][..TILES];
                let products = &mut products[down..];
                if M::IS_WIDE {
                    multiply::<M, TILES>(machine, starts, inputs, taps, products);
                } else {
                    multiply::<M, 2>(machine, starts, inputs, taps, products);
                }
            }
            for (index, products) in products.as_chunks::<POINTS>().0.iter().enumerate() {
                let cells = &mut columns[index * OUTPUTS * POINTS + across..];
                store(winograd::outputs(load(machine, products, 1)), cells, POINTS);
            }
        }
        // Each step takes two lines of a tile and a panel, and gives two pools.
        for (index, lines) in columns.as_chunks::<{ 2 * POINTS }>().0[..output.len() / 2].iter().enumerate() {
            let upper = winograd::outputs(load(machine, lines, 1));
            let lower = winograd::outputs(load(machine, &lines[POINTS..], 1));
            let (tile, panel) = (index / 2 / PANELS, index / 2 % PANELS);
            let image = tile / 4;
            let y = tile % 2 * 2 + index % 2;
            let x = tile / 2 % 2 * 2;
            let pools =
                [pool([upper[0], lower[0], upper[1], lower[1]]), pool([upper[2], lower[2], upper[3], lower[3]])];
            store(pools, &mut output[((image * POOLED + y) * POOLED + x) * PANELS + panel..], PANELS);
        }
    }
}

/// The products at one pair of points, summed over the channels, `ROWS` tiles at a time.
#[inline(always)]
fn multiply<M: Machine, const ROWS: usize>(
    machine: M,
    starts: &[Lanes],
    inputs: &[Lanes],
    taps: &[Lanes],
    products: &mut [Lanes],
) {
    let products = &mut products[..=(TILES * PANELS - 1) * POINTS];
    for (index, inputs) in inputs[..TILES].as_chunks::<ROWS>().0.iter().enumerate() {
        let starts = [load::<M, PANELS>(machine, starts, 1); ROWS];
        let sums = accumulate(machine, starts, LANES, |r, k| inputs[r][k], [taps, &taps[LANES..]]);
        for (r, &sums) in sums.iter().enumerate() {
            store(sums, &mut products[(index * ROWS + r) * PANELS * POINTS..], POINTS);
        }
    }
}

/// The backward pass. Here a vector holds the 16 channels.
pub struct Gradient {
    /// The gradient of the weights, by filter and tap.
    taps: Aligned,
    biases: [Lanes; PANELS],
    /// For each filter, the patches whose slope is not zero: where each starts in the group's input, and its slope.
    patches: Vec<[(u32, f32); GROUP * POOLED * POOLED]>,
}

impl Default for Gradient {
    fn default() -> Self {
        let patches = vec![[(0, 0.0); GROUP * POOLED * POOLED]; FILTERS];
        Self { taps: Aligned::zeros(FILTERS * TAPS), biases: [[0.0; LANES]; PANELS], patches }
    }
}

impl Gradient {
    /// Adds the share of up to `GROUP` images, and writes the slopes in their input. `transposed` is
    /// from `Dense::transpose`, and `slopes` must be zero where the ReLU's output was zero.
    #[inline(always)]
    pub fn add<M: Machine>(
        &mut self,
        machine: M,
        transposed: &[Lanes],
        [input, output, slopes]: [&[Lanes]; 3],
        input_slopes: &mut [Lanes],
    ) {
        let mut counts = [0; FILTERS];
        let pools = output.as_chunks::<PANELS>().0.iter().zip(slopes.as_chunks::<PANELS>().0);
        for (index, (output, slopes)) in pools.enumerate() {
            let (image, y, x) = (index / (POOLED * POOLED), index / POOLED % POOLED, index % POOLED);
            for (bias, slopes) in self.biases.iter_mut().zip(slopes) {
                *bias = (machine.load(bias) + machine.load(slopes)).lanes();
            }
            let mut starts = [0; FILTERS];
            for (start, &output) in starts.iter_mut().zip(output.as_flattened()) {
                let (down, across) = winner(output);
                *start = (image * AREA + (2 * y + down) * SIDE + 2 * x + across) as u32;
            }
            for (filter, patches) in self.patches[..FILTERS].iter_mut().enumerate() {
                let slope = slopes.as_flattened()[filter];
                patches[counts[filter] % patches.len()] = (starts[filter], slope);
                counts[filter] += usize::from(slope != 0.0);
            }
        }
        for (filter, sums) in self.taps.as_chunks_mut::<TAPS>().0.iter_mut().enumerate() {
            let patches = &self.patches[filter][..counts[filter]];
            if M::IS_WIDE {
                gather::<M, KERNEL>(machine, patches, input, sums);
            } else {
                for line in 0..KERNEL {
                    gather::<M, 1>(machine, patches, &input[line * SIDE..], &mut sums[line * KERNEL..]);
                }
            }
        }
        input_slopes.fill([0.0; LANES]);
        for (filter, patches) in self.patches.iter().enumerate() {
            scatter(machine, &patches[..counts[filter]], &transposed[filter..], input_slopes);
        }
    }

    /// Moves the sums to `gradient`, which is laid out as a `Dense` is, and starts anew.
    pub fn take(&mut self, gradient: &mut [Lanes]) {
        let panels = gradient.chunks_exact_mut(FAN_IN + 1).zip(self.taps.chunks_exact(LANES * TAPS));
        for ((gradient, filters), bias) in panels.zip(std::mem::take(&mut self.biases)) {
            for (lane, filter) in (0..LANES).zip(filters.chunks_exact(TAPS)) {
                gradient.iter_mut().zip(filter.as_flattened()).for_each(|(row, &sum)| row[lane] = sum);
            }
            gradient[FAN_IN] = bias;
        }
        self.taps.fill([0.0; LANES]);
    }
}

/// Adds each patch's first `LINES` lines, times its slope, to `sums`.
#[inline(always)]
fn gather<M: Machine, const LINES: usize>(machine: M, patches: &[(u32, f32)], input: &[Lanes], sums: &mut [Lanes]) {
    if patches.is_empty() {
        return;
    }
    let mut held = [[machine.splat(0.0); KERNEL]; LINES];
    for (y, line) in held.iter_mut().enumerate() {
        *line = load(machine, &sums[y * KERNEL..], 1);
    }
    for &(start, slope) in patches {
        let patch = &input[start as usize..][..(LINES - 1) * SIDE + KERNEL];
        for y in 0..LINES {
            for x in 0..KERNEL {
                held[y][x] = machine.load(&patch[y * SIDE + x]).scale_add(slope, held[y][x]);
            }
        }
    }
    for (y, &line) in held.iter().enumerate() {
        store(line, &mut sums[y * KERNEL..], 1);
    }
}

/// Adds a filter's weights, times each patch's slope, to that patch.
#[inline(always)]
fn scatter<M: Machine>(machine: M, patches: &[(u32, f32)], weights: &[Lanes], input_slopes: &mut [Lanes]) {
    if patches.is_empty() {
        return;
    }
    let mut held = [[machine.splat(0.0); KERNEL]; KERNEL];
    for (y, line) in held.iter_mut().enumerate() {
        *line = load(machine, &weights[y * KERNEL * (FILTERS + 1)..], FILTERS + 1);
    }
    for &(start, slope) in patches {
        let patch = &mut input_slopes[start as usize..][..(KERNEL - 1) * SIDE + KERNEL];
        for y in 0..KERNEL {
            for x in 0..KERNEL {
                patch[y * SIDE + x] = held[y][x].scale_add(slope, machine.load(&patch[y * SIDE + x])).lanes();
            }
        }
    }
}
