//! The mean squared error of a network on its training set, and the gradient by backpropagation.

use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdFloat, f32x16, i32x16};

use super::{
    forward::{self, Activations, Strip, VECTORS},
    shape::{GROUP, Layer, Line, Shape},
    transpose::transpose,
};
use crate::{
    numeric::simd::{PANEL, Tile, each, is_wide},
    problem::Observations,
};

/// How many inputs a tile of the first layer's gradient covers. The bias counts as one.
const INPUT_PANEL: usize = 6;

/// A training set, with the buffers for a forward and a backward pass.
pub(in crate::surrogate) struct Backpropagation<'a, S: Simd> {
    simd: S,
    shape: &'a Shape,
    targets: Vec<f32>,
    /// The points, and one strip's activations, for the forward pass.
    strips: Vec<Strip<S>>,
    strip: Activations<S>,
    /// The points and a column of ones, by panel of inputs and then by row.
    inputs: Vec<[f32; INPUT_PANEL]>,
    /// The output at each row.
    outputs: Vec<Line>,
    /// For each hidden layer, its activations and the loss's derivatives in its sums.
    activations: Vec<Rows<S>>,
    deltas: Vec<Rows<S>>,
}

/// A layer's values by group of units, and then by row. The rows are padded to whole strips and whole panels.
type Rows<S> = Vec<Vec<f32x16<S>>>;

impl<'a, S: Simd> Backpropagation<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, shape: &'a Shape, data: &Observations) -> Self {
        let rows = data.count();
        let x = data.x().rows();
        let input =
            |row: usize, input: usize| x.get([row, input]).map_or(f32::from(input == shape.dim()), |&x| x as f32);
        let inputs = (0..=shape.dim())
            .step_by(INPUT_PANEL)
            .flat_map(|first| (0..rows).map(move |row| std::array::from_fn(|index| input(row, first + index))));
        let mut strips = vec![[f32x16::splat(simd, 0.0); VECTORS]; shape.dim() * rows.div_ceil(16 * VECTORS)];
        forward::load(simd, data.x().singles(), shape.dim(), &mut strips);
        let padded = rows.next_multiple_of(16).next_multiple_of(PANEL);
        let zeros = |layer: &Layer| vec![vec![f32x16::splat(simd, 0.0); padded]; layer.own_groups()];
        Self {
            simd,
            shape,
            targets: data.y().iter().map(|&y| y as f32).collect(),
            strips,
            strip: Activations::new(simd, shape),
            inputs: inputs.collect(),
            outputs: vec![[0.0; 16]; rows.div_ceil(16).next_multiple_of(VECTORS)],
            activations: shape.hidden.iter().map(zeros).collect(),
            deltas: shape.hidden.iter().map(zeros).collect(),
        }
    }

    /// The mean squared error at the weights of the latest `run`.
    pub fn loss(&self) -> f64 {
        let errors = self.outputs.as_flattened().iter().zip(&self.targets).map(|(output, y)| f64::from(output - y));
        errors.map(|error| error * error).sum::<f64>() / self.targets.len() as f64
    }

    /// Writes the gradient of the mean squared error at `weights`.
    #[inline(never)]
    pub fn run(&mut self, weights: &[f32], gradient: &mut [f32]) {
        // It is slow to compile, so all networks share one copy for each set of instructions.
        self.simd.vectorize(
            #[inline(always)]
            || self.both_ways(weights, gradient),
        );
    }

    #[inline(always)]
    fn both_ways(&mut self, weights: &[f32], gradient: &mut [f32]) {
        let shape = self.shape;
        if const { is_wide::<S>() } {
            self.forward::<2>(weights)
        } else {
            self.forward::<1>(weights)
        }
        self.through_output(weights, gradient);
        for depth in (0..shape.hidden.len()).rev() {
            let groups = shape.hidden[depth.saturating_sub(1)].own_groups();
            let paired = if const { is_wide::<S>() } { groups / 2 * 2 } else { 0 };
            for group in (0..paired).step_by(2) {
                self.through_layer::<2>(depth, group, weights, gradient);
            }
            for group in paired..groups {
                self.through_layer::<1>(depth, group, weights, gradient);
            }
        }
    }

    /// Writes each row's output and its activations.
    #[inline(always)]
    fn forward<const WIDTH: usize>(&mut self, weights: &[f32]) {
        let Self { simd, shape, .. } = *self;
        let vectors = self.targets.len().div_ceil(16);
        let strips = self.strips.chunks_exact(shape.dim()).zip(self.outputs.as_chunks_mut::<VECTORS>().0);
        for (first, (x, outputs)) in (0..vectors).step_by(VECTORS).zip(strips) {
            let output = self.strip.pass::<WIDTH, true>(simd, shape, weights, x, vectors - first);
            *outputs = each!(i in VECTORS => *output[i]);
            for (units, by_row) in self.strip.layers.iter().zip(&mut self.activations) {
                let groups = units.as_flattened().as_chunks::<GROUP>().0;
                for (group, (units, by_row)) in groups.iter().zip(by_row).enumerate() {
                    let bias = f32x16::splat(simd, f32::from(group == 0));
                    for (i, block) in (0..VECTORS).zip(&mut by_row.as_chunks_mut().0[first..vectors]) {
                        transpose(
                            each!(unit in 16 => if unit < GROUP { &units[unit % GROUP][i] } else { &bias }),
                            block,
                        );
                    }
                }
            }
        }
    }

    /// The output unit's gradient, and the deltas of the last hidden layer.
    #[inline(always)]
    fn through_output(&mut self, weights: &[f32], gradient: &mut [f32]) {
        let Self { simd, shape, .. } = *self;
        let last = shape.hidden.len() - 1;
        let share = 2.0 / self.targets.len() as f32;
        let lines = shape.output.of(weights).iter().zip(shape.output.of_mut(gradient));
        for ((units, deltas), (&outgoing, slopes)) in
            self.activations[last].iter().zip(&mut self.deltas[last]).zip(lines)
        {
            let outgoing = f32x16::load_array(simd, outgoing) * share;
            let mut sum = f32x16::splat(simd, 0.0);
            let errors = self.outputs.as_flattened().iter().zip(&self.targets);
            for ((&units, deltas), (&output, &y)) in units.iter().zip(deltas).zip(errors) {
                let error = f32x16::splat(simd, output) - y;
                sum = units.mul_add_precise(error, sum);
                *deltas = gate(units, outgoing * error);
            }
            *slopes = *(sum * share);
        }
    }

    /// The gradient of the layer at `depth` in `WIDTH` groups of its lines, from `first` on. Above the first layer,
    /// it also carries the deltas down to those groups of the layer below.
    #[inline(always)]
    fn through_layer<const WIDTH: usize>(&mut self, depth: usize, first: usize, weights: &[f32], gradient: &mut [f32]) {
        let simd = self.simd;
        let zero = f32x16::splat(simd, 0.0);
        let rows = self.targets.len();
        let layer = self.shape.hidden[depth];
        let slopes = &mut layer.of_mut(gradient)[first * layer.lines..];
        let (below, above) = self.deltas.split_at_mut(depth);
        let Some(below) = below.last_mut() else {
            let deltas = each!(i in WIDTH => &above[0][first + i][..rows]);
            for panel in 0..layer.lines.div_ceil(INPUT_PANEL) {
                let mut sums = Tile([[zero; WIDTH]; INPUT_PANEL]);
                for (row, x) in self.inputs[panel * rows..][..rows].iter().enumerate() {
                    sums.add(simd, x, each!(i in WIDTH => deltas[i][row]));
                }
                store(sums, panel * INPUT_PANEL, layer, slopes);
            }
            return;
        };

        let inputs = each!(i in WIDTH => &self.activations[depth - 1][first + i][..]);
        for panel in 0..layer.units / PANEL {
            let inputs = each!(i in WIDTH => &inputs[i][..rows]);
            let mut sums = Tile([[zero; WIDTH]; PANEL]);
            for (row, deltas) in above[0][panel / 3][..rows].iter().enumerate() {
                sums.add(simd, &deltas.as_chunks().0[panel % 3], each!(i in WIDTH => inputs[i][row]));
            }
            store(sums, panel * PANEL, layer, slopes);
        }

        let lines = &layer.of(weights)[first * layer.lines..];
        for top in (0..rows).step_by(PANEL) {
            let mut sums = Tile([[zero; WIDTH]; PANEL]);
            for (group, deltas) in above[0].iter().enumerate() {
                let deltas = &deltas[top..][..PANEL];
                let units = GROUP.min(layer.units - GROUP * group);
                let lines = each!(i in WIDTH => &lines[i * layer.lines + GROUP * group..][..units]);
                for unit in 0..units {
                    let outgoing = each!(i in WIDTH => f32x16::load_array(simd, lines[i][unit]));
                    sums.add(simd, &each!(row in PANEL => deltas[row][unit]), outgoing);
                }
            }
            for i in 0..WIDTH {
                let inputs = &inputs[i][top..][..PANEL];
                for (row, deltas) in below[first + i][top..][..PANEL].iter_mut().enumerate() {
                    *deltas = gate(inputs[row], sums.0[row][i]);
                }
            }
        }
    }
}

/// Writes a tile's rows to the lines from `top` on in each group, as far as the layer has lines.
#[inline(always)]
fn store<S: Simd, const ROWS: usize, const WIDTH: usize>(
    tile: Tile<f32x16<S>, ROWS, WIDTH>,
    top: usize,
    layer: Layer,
    slopes: &mut [Line],
) {
    for i in 0..WIDTH {
        let lines = &mut slopes[i * layer.lines..][top..layer.lines];
        for row in 0..ROWS {
            if let Some(line) = lines.get_mut(row) {
                *line = *tile.0[row][i];
            }
        }
    }
}

/// `slope` where a ReLU's output is above zero, and zero in the lane of the bias. The bits are compared as integers,
/// which is cheaper.
#[inline(always)]
fn gate<S: Simd>(output: f32x16<S>, slope: f32x16<S>) -> f32x16<S> {
    let floors = i32x16::load_array(output.simd, each!(lane in 16 => if lane < GROUP { 0 } else { i32::MAX }));
    output.bitcast::<i32x16<S>>().simd_gt(floors).select(slope.bitcast(), i32x16::splat(output.simd, 0)).bitcast()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::{Backpropagation, Observations, Shape};
    use crate::numeric::{Seed, simd::vectorized};

    /// The loss by the definition, in double precision, from `weights[layer][unit][input]`.
    fn plain_loss(weights: &[Vec<Vec<f64>>], data: &Observations) -> f64 {
        let squared_error = |(x, y): (ndarray::ArrayView1<f64>, &f64)| {
            let mut values = x.to_vec();
            for (index, layer) in weights.iter().enumerate() {
                let floor = if index + 1 < weights.len() { 0.0 } else { f64::MIN };
                values.push(1.0);
                let sum = |unit: &Vec<f64>| unit.iter().zip(&values).map(|(w, v)| w * v).sum::<f64>().max(floor);
                values = layer.iter().map(sum).collect();
            }
            (values[0] - y).powi(2)
        };
        data.x().rows().outer_iter().zip(data.y()).map(squared_error).sum::<f64>() / data.count() as f64
    }

    #[test]
    fn the_gradient_matches_finite_differences_and_padding_gets_none() {
        for widths in [vec![3, 30, 10, 1], vec![2, 10, 1], vec![1, 7, 3, 11, 1], vec![13, 47, 33, 1]] {
            let mut rng = Seed::of(&widths).rng();
            let mut draw = || crate::numeric::normal::draw(&mut rng);
            let x = Array2::from_shape_simple_fn((21, widths[0]), &mut draw);
            let data = Observations::new(x, (0..21).map(|_| draw()).collect()).unwrap();
            let weights: Vec<Vec<Vec<f64>>> = (widths.windows(2))
                .map(|pair| (0..pair[1]).map(|_| (0..=pair[0]).map(|_| 0.4 * draw()).collect()).collect())
                .collect();
            let shape = Shape::new(widths[0], &widths[1..widths.len() - 1]);
            let flat = shape.fill(|l, u, i| weights[l][u][i] as f32);
            let mut gradient = vec![0.0; shape.len()];
            let loss = vectorized!(simd => {
                let mut pass = Backpropagation::new(simd, &shape, &data);
                pass.run(&flat, &mut gradient);
                pass.loss()
            });
            assert!((loss / plain_loss(&weights, &data) - 1.0).abs() < 1e-5);
            let differences = shape.fill(|l, u, i| {
                let at = |step: f64| {
                    let mut moved = weights.clone();
                    moved[l][u][i] += step;
                    plain_loss(&moved, &data)
                };
                ((at(1e-7) - at(-1e-7)) / 2e-7) as f32
            });
            for (slope, difference) in gradient.iter().zip(differences.iter()) {
                assert!(
                    (slope - difference).abs() < 1e-4 * (loss as f32).max(1.0),
                    "{widths:?}: {slope} against {difference}"
                );
            }
        }
    }
}
