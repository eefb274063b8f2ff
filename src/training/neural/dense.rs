//! A fully connected layer.

use super::product::{self, LANES, Lanes, Matrix};
use crate::numeric::simd::vectorized;

/// Weights in panels of 16 outputs: a row per input, then the bias. Padding is zero, and gets no gradient.
pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
    pub weights: Vec<Lanes>,
    pub gradient: Vec<Lanes>,
}

impl Dense {
    /// `start` gives each weight, and is told whether it is a bias.
    pub fn new(inputs: usize, outputs: usize, mut start: impl FnMut(bool) -> f32) -> Self {
        let zeros = vec![[0.0; LANES]; outputs.div_ceil(LANES) * (inputs + 1)];
        let mut layer = Self { inputs, outputs, weights: zeros.clone(), gradient: zeros };
        for (output, input) in (0..outputs).flat_map(|output| (0..=inputs).map(move |input| (output, input))) {
            let (row, lane) = layer.position(input, output);
            layer.weights[row][lane] = start(input == inputs);
        }
        layer
    }

    #[inline(always)]
    pub fn position(&self, input: usize, output: usize) -> (usize, usize) {
        (output / LANES * (self.inputs + 1) + input, output % LANES)
    }

    pub fn forward(&self, input: &Matrix, output: &mut Matrix) {
        vectorized!(simd => product::affine(simd, input, &self.weights, self.inputs, output));
    }

    /// Writes the gradient, from the loss's slopes in the outputs.
    pub fn differentiate(&mut self, input: &Matrix, slopes: &Matrix) {
        vectorized!(simd => product::outer(simd, input, slopes, self.inputs, &mut self.gradient));
    }

    /// Carries the loss's slopes from the outputs to the inputs.
    pub fn backward(&self, slopes: &Matrix, input_slopes: &mut Matrix) {
        let mut transposed = vec![[0.0; LANES]; self.inputs.div_ceil(LANES) * (self.outputs + 1)];
        for (panel, weights) in self.weights.chunks_exact(self.inputs + 1).enumerate() {
            let outputs = panel * LANES..self.outputs.min((panel + 1) * LANES);
            for (input, weights) in weights[..self.inputs].iter().enumerate() {
                let rows = &mut transposed[input / LANES * (self.outputs + 1)..][outputs.clone()];
                rows.iter_mut().zip(weights).for_each(|(row, &weight)| row[input % LANES] = weight);
            }
        }
        vectorized!(simd => product::affine(simd, slopes, &transposed, self.outputs, input_slopes));
    }
}
