//! The mean squared error of a network on its training set, and the gradient by backpropagation.

use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdFloat, SimdSplit, f32x8, f32x16, i32x16};

use super::{
    forward::{self, Blocks},
    shape::{Layer, Shape},
};
use crate::{numeric::simd::PANEL, problem::Observations};

/// A training set, with the buffers for a forward and a backward pass.
pub(in crate::surrogate) struct Backpropagation<'a, S: Simd> {
    simd: S,
    shape: &'a Shape,
    /// Per block: the targets, and 1/n at real points but 0 at padding.
    targets: Vec<[f32x16<S>; 2]>,
    /// The inputs, then each hidden layer's activations.
    activations: Vec<Blocks<S>>,
    /// The loss's derivative in each hidden layer's sums.
    deltas: Vec<Blocks<S>>,
    /// Per block: the loss's derivative in the output.
    slopes: Vec<f32x16<S>>,
}

impl<'a, S: Simd> Backpropagation<'a, S> {
    pub fn new(simd: S, shape: &'a Shape, data: &Observations) -> Self {
        let target = |y: &[f64]| {
            let lanes =
                |value: &dyn Fn(f64) -> f64| f32x16::from_fn(simd, |i| y.get(i).map_or(0.0, |&y| value(y) as f32));
            [lanes(&|y| y), lanes(&|_| (data.count() as f64).recip())]
        };
        let targets: Vec<_> = data.y().chunks(16).map(target).collect();
        let layers = || shape.hidden.iter().map(|layer| Blocks::new(simd, targets.len(), layer.units()));
        let mut inputs = Blocks::new(simd, targets.len(), shape.dim());
        inputs.load(simd, data.x().singles(), shape.dim());
        Self {
            simd,
            shape,
            activations: [inputs].into_iter().chain(layers()).collect(),
            deltas: layers().collect(),
            slopes: vec![f32x16::splat(simd, 0.0); targets.len()],
            targets,
        }
    }

    /// Returns the mean squared error at `weights`, and writes its gradient.
    #[inline(always)]
    pub fn run(&mut self, weights: &[f32], gradient: &mut [f32]) -> f32 {
        let Self { simd, shape, .. } = *self;
        let last = shape.hidden.len() - 1;
        let (start, width) = shape.output;
        let zero = f32x16::splat(simd, 0.0);
        let blocks = self.targets.len();
        for (index, &layer) in shape.hidden.iter().enumerate() {
            let (below, above) = self.activations.split_at_mut(index + 1);
            forward::hidden(simd, layer, weights, &below[index], &mut above[0]);
        }
        let mut loss = zero;
        let outgoing = &weights[start..=start + width];
        let units = &self.activations[last + 1];
        for (block, (&[target, share], slope)) in self.targets.iter().zip(&mut self.slopes).enumerate() {
            let mut error = -target;
            for (unit, &weight) in units.block(block).iter().zip(outgoing) {
                error = unit.mul_add_precise(weight, error);
            }
            loss = (error * share).mul_add_precise(error, loss);
            *slope = error * (share + share);
        }
        let deltas = &mut self.deltas[last];
        for (unit, (&weight, gradient)) in outgoing.iter().zip(&mut gradient[start..]).enumerate() {
            let mut sum = zero;
            for (block, &slope) in self.slopes.iter().enumerate() {
                let activation = units.vectors[block * units.width + unit];
                sum = activation.mul_add_precise(slope, sum);
                deltas.vectors[block * deltas.width + unit] = gate(activation, slope * weight);
            }
            *gradient = sum.reduce_sum();
        }
        for (index, &layer) in shape.hidden.iter().enumerate().rev() {
            let (below, above) = self.deltas.split_at_mut(index);
            let inputs = &self.activations[index];
            if let Some(below) = below.last_mut() {
                for block in 0..blocks {
                    propagate(simd, layer, weights, above[0].block(block), inputs.block(block), below.block_mut(block));
                }
            }
            weight_gradient(simd, layer, &above[0], inputs, gradient);
        }
        loss.reduce_sum()
    }
}

/// Carries one block's deltas down through `layer` and the ReLU below it.
#[inline(always)]
fn propagate<S: Simd>(
    simd: S,
    layer: Layer,
    weights: &[f32],
    deltas: &[f32x16<S>],
    inputs: &[f32x16<S>],
    below: &mut [f32x16<S>],
) {
    let zero = f32x16::splat(simd, 0.0);
    let tiles = below[..layer.inputs].as_chunks_mut::<PANEL>().0.iter_mut().zip(inputs.as_chunks::<PANEL>().0);
    for (tile, (below, inputs)) in tiles.enumerate() {
        let mut sums = [zero; PANEL];
        for (panel, deltas) in deltas[..layer.units()].as_chunks::<PANEL>().0.iter().enumerate() {
            let square = &layer.weights(weights)[panel * layer.rows() + tile * PANEL..][..PANEL];
            for unit in 0..PANEL {
                for input in 0..PANEL {
                    sums[input] = deltas[unit].mul_add_precise(square[input][unit], sums[input]);
                }
            }
        }
        for input in 0..PANEL {
            below[input] = gate(inputs[input], sums[input]);
        }
    }
}

/// Σ over points of delta × input, for five units and two inputs at a time. The sums run over eight
/// lanes at every vector width.
#[inline(always)]
fn weight_gradient<S: Simd>(simd: S, layer: Layer, deltas: &Blocks<S>, inputs: &Blocks<S>, gradient: &mut [f32]) {
    let rows = layer.rows();
    let delta_blocks = deltas.vectors.chunks_exact(deltas.width);
    let input_blocks = inputs.vectors.chunks_exact(inputs.width);
    for panel in 0..layer.panels {
        let slopes = &mut gradient[(layer.first_row + panel * rows) * PANEL..][..rows * PANEL];
        for (pair, slopes) in slopes.as_chunks_mut::<{ 2 * PANEL }>().0.iter_mut().enumerate() {
            let mut sums = [f32x8::splat(simd, 0.0); 2 * PANEL];
            for (deltas, inputs) in delta_blocks.clone().zip(input_blocks.clone()) {
                let (deltas, inputs) = (&deltas.as_chunks::<PANEL>().0[panel], &inputs.as_chunks::<2>().0[pair]);
                for half in 0..2 {
                    let (first, second) = (half_of(inputs[0], half), half_of(inputs[1], half));
                    for unit in 0..PANEL {
                        let delta = half_of(deltas[unit], half);
                        sums[unit] = delta.mul_add_precise(first, sums[unit]);
                        sums[PANEL + unit] = delta.mul_add_precise(second, sums[PANEL + unit]);
                    }
                }
            }
            let [a, b, c, d, e, f, g, h, i, j] = sums;
            let fours = [add_twos(add_ones(a, b), add_ones(c, d)), add_twos(add_ones(e, f), add_ones(g, h))];
            let (low, high) = (fours[0].split(), fours[1].split());
            (low.0 + low.1).store_slice(&mut slopes[..4]);
            (high.0 + high.1).store_slice(&mut slopes[4..8]);
            let last = add_ones(i, j).split();
            let last = last.0 + last.1;
            (slopes[8], slopes[9]) = (last[0] + last[2], last[1] + last[3]);
        }
    }
}

/// `slope` where the ReLU's output is above zero. Its bits are compared as integers, which is cheaper.
#[inline(always)]
fn gate<S: Simd>(output: f32x16<S>, slope: f32x16<S>) -> f32x16<S> {
    let is_open = output.bitcast::<i32x16<S>>().simd_gt(0);
    is_open.select(slope.bitcast(), i32x16::splat(output.simd, 0)).bitcast()
}

#[inline(always)]
fn half_of<S: Simd>(vector: f32x16<S>, half: usize) -> f32x8<S> {
    if half == 0 { vector.split().0 } else { vector.split().1 }
}

/// Halves two vectors into one, whose lanes alternate between partial sums of `a` and of `b`.
#[inline(always)]
fn add_ones<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    let low = f32x8::load_array(a.simd, [a[0], b[0], a[1], b[1], a[4], b[4], a[5], b[5]]);
    low + f32x8::load_array(a.simd, [a[2], b[2], a[3], b[3], a[6], b[6], a[7], b[7]])
}

/// Like `add_ones`, but the lanes alternate in pairs.
#[inline(always)]
fn add_twos<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    let low = f32x8::load_array(a.simd, [a[0], a[1], b[0], b[1], a[4], a[5], b[4], b[5]]);
    low + f32x8::load_array(a.simd, [a[2], a[3], b[2], b[3], a[6], a[7], b[6], b[7]])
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
        for widths in [vec![3, 30, 10, 1], vec![2, 10, 1], vec![1, 7, 3, 11, 1]] {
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
            let loss = vectorized!(simd => Backpropagation::new(simd, &shape, &data).run(&flat, &mut gradient));
            assert!((f64::from(loss) / plain_loss(&weights, &data) - 1.0).abs() < 1e-5);
            let differences = shape.fill(|l, u, i| {
                let at = |step: f64| {
                    let mut moved = weights.clone();
                    moved[l][u][i] += step;
                    plain_loss(&moved, &data)
                };
                ((at(1e-7) - at(-1e-7)) / 2e-7) as f32
            });
            for (slope, difference) in gradient.iter().zip(differences) {
                assert!((slope - difference).abs() < 1e-4, "{widths:?}: {slope} against {difference}");
            }
        }
    }
}
