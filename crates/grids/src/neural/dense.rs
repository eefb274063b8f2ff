//! A fully connected layer.

use super::{
    machine::on_best_machine,
    matrix::{Aligned, Matrix},
    product,
    vector::{LANES, Lanes},
};

/// Weights in panels of 16 outputs: a row per input, then the bias. Padding is zero, and gets no gradient.
pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
    pub weights: Aligned,
    pub gradient: Aligned,
    transposed: Aligned,
}

impl Dense {
    /// `start` returns each initial weight. Its argument says whether the weight is a bias.
    pub fn new(inputs: usize, outputs: usize, mut start: impl FnMut(bool) -> f32) -> Self {
        let zeros = || Aligned::zeros(outputs.div_ceil(LANES) * (inputs + 1));
        let transposed = Aligned::zeros(inputs.div_ceil(LANES) * (outputs + 1));
        let mut layer = Self { inputs, outputs, weights: zeros(), gradient: zeros(), transposed };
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
        affine(input, &self.weights, self.inputs, output);
    }

    /// Writes the gradient, from the loss's slopes in the outputs.
    pub fn differentiate(&mut self, input: &Matrix, slopes: &Matrix) {
        on_best_machine!(machine => product::outer(machine, input, slopes, self.inputs, &mut self.gradient));
    }

    /// Carries the loss's slopes from the outputs to the inputs.
    pub fn backward(&mut self, slopes: &Matrix, input_slopes: &mut Matrix) {
        let outputs = self.outputs;
        affine(slopes, self.transpose(), outputs, input_slopes);
    }

    /// The weights in panels of 16 inputs: a row per output, then a row of zeros.
    pub fn transpose(&mut self) -> &[Lanes] {
        for (panel, weights) in self.weights.chunks_exact(self.inputs + 1).enumerate() {
            let outputs = panel * LANES..self.outputs.min((panel + 1) * LANES);
            let blocks = weights[..self.inputs].chunks(LANES);
            for (block, rows) in blocks.zip(self.transposed.chunks_exact_mut(self.outputs + 1)) {
                for (row, lane) in rows[outputs.clone()].iter_mut().zip(0..LANES) {
                    row.iter_mut().zip(block).for_each(|(cell, weights)| *cell = weights[lane]);
                }
            }
        }
        &self.transposed
    }
}

fn affine(input: &Matrix, weights: &[Lanes], depth: usize, output: &mut Matrix) {
    on_best_machine!(machine => product::affine(machine, input, weights, depth, output));
}
