//! Where each weight of a network lies in its one flat array.
//!
//! A hidden layer is a run of panels, each serving five units: a row of five weights per input, a
//! row of biases, and if need be a row of zeros that makes the count of rows even. Widths are
//! padded to whole panels with units whose weights are zero and get no gradient. The output unit's
//! weights and bias come last.

use calibo_base::{Result, settings::within};
use rand::RngExt;

use crate::numeric::{Rng, simd::PANEL};

#[derive(Debug, Clone, Copy)]
pub(in crate::surrogate) struct Layer {
    /// The padded width of the layer below.
    pub inputs: usize,
    pub panels: usize,
    /// The index of the layer's first row in the flat array, where a row is five weights.
    pub first_row: usize,
}

impl Layer {
    /// The rows of one panel.
    #[inline(always)]
    pub fn rows(self) -> usize {
        (self.inputs + 1).next_multiple_of(2)
    }

    #[inline(always)]
    pub fn units(self) -> usize {
        self.panels * PANEL
    }

    #[inline(always)]
    pub fn weights(self, weights: &[f32]) -> &[[f32; PANEL]] {
        &weights.as_chunks().0[self.first_row..][..self.panels * self.rows()]
    }
}

#[derive(Debug, Clone)]
pub(in crate::surrogate) struct Shape {
    /// The widths of the input, the hidden layers and the output, without padding.
    widths: Vec<usize>,
    pub hidden: Vec<Layer>,
    /// Where the output unit's weights start, and how many come before its bias.
    pub output: (usize, usize),
}

pub(in crate::surrogate) fn check_hidden(hidden: &[usize]) -> Result<()> {
    within("hidden", hidden.len(), 1..=16).map_err(|error| error.context("the number of layers"))?;
    hidden.iter().try_for_each(|&width| within("hidden", width, 1..=1024))
}

impl Shape {
    pub fn new(dim: usize, hidden_widths: &[usize]) -> Self {
        let mut inputs = dim;
        let mut first_row = 0;
        let mut hidden = Vec::new();
        for width in hidden_widths {
            let layer = Layer { inputs, panels: width.div_ceil(PANEL), first_row };
            (inputs, first_row) = (layer.units(), first_row + layer.panels * layer.rows());
            hidden.push(layer);
        }
        Self { widths: [&[dim], hidden_widths, &[1]].concat(), hidden, output: (first_row * PANEL, inputs) }
    }

    pub fn dim(&self) -> usize {
        self.widths[0]
    }

    /// The length of the flat array: whole vectors, so that loops over it have no scalar tail.
    pub fn len(&self) -> usize {
        (self.output.0 + self.output.1 + 1).next_multiple_of(32)
    }

    /// How many parameters there are, padding aside.
    pub fn parameters(&self) -> usize {
        self.widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum()
    }

    /// A flat array of `value(layer, unit, input)`. The bias counts as a layer's last input.
    pub fn fill(&self, mut value: impl FnMut(usize, usize, usize) -> f32) -> Vec<f32> {
        let mut flat = vec![0.0; self.len()];
        for (index, pair) in self.widths.windows(2).enumerate() {
            for (unit, input) in (0..pair[1]).flat_map(|unit| (0..=pair[0]).map(move |input| (unit, input))) {
                let row = |padded_inputs: usize| if input == pair[0] { padded_inputs } else { input };
                let position = match self.hidden.get(index) {
                    Some(layer) => {
                        (layer.first_row + unit / PANEL * layer.rows() + row(layer.inputs)) * PANEL + unit % PANEL
                    }
                    None => self.output.0 + row(self.output.1),
                };
                flat[position] = value(index, unit, input);
            }
        }
        flat
    }

    /// Weights and biases uniform within ±1/√fan-in.
    pub fn initial_weights(&self, rng: &mut Rng) -> Vec<f32> {
        self.fill(|layer, _, _| (2.0 * rng.random::<f32>() - 1.0) / (self.widths[layer] as f32).sqrt())
    }
}
