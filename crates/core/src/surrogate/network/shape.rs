//! Where each weight of a network lies in its one flat array.
//!
//! The array is made of lines of 16 numbers, and a line serves a group of 15 units. The first layer has, for each
//! group of its own units, a line per input and then a line of biases. Each later layer has, for each group of the
//! layer below, a line per unit of its own, and the last lane of the first group's lines holds the biases. Widths are
//! padded to whole panels with units whose weights are zero and get no gradient.

use calibo_base::{Result, settings::within};
use rand::RngExt;

use crate::numeric::{
    Rng,
    simd::{Aligned, PANEL, aligned},
};

/// The units in a group. The lane after them stands for a unit whose value is always 1.
pub(super) const GROUP: usize = 15;
pub(super) type Line = [f32; 16];
pub(in crate::surrogate) type Weights = Aligned<f32>;

#[derive(Debug, Clone, Copy)]
pub(super) struct Layer {
    /// How many units it has, with padding.
    pub units: usize,
    /// Its place in the flat array: `groups` runs of `lines` lines each, from the line `start` on.
    start: usize,
    groups: usize,
    pub lines: usize,
}

impl Layer {
    /// How many groups its own units make.
    #[inline(always)]
    pub fn own_groups(self) -> usize {
        self.units.div_ceil(GROUP)
    }

    #[inline(always)]
    pub fn of(self, flat: &[f32]) -> &[Line] {
        &flat.as_chunks().0[self.start..][..self.groups * self.lines]
    }

    #[inline(always)]
    pub fn of_mut(self, flat: &mut [f32]) -> &mut [Line] {
        &mut flat.as_chunks_mut().0[self.start..][..self.groups * self.lines]
    }
}

#[derive(Debug, Clone)]
pub(in crate::surrogate) struct Shape {
    /// The widths of the input, the hidden layers and the output, without padding.
    widths: Vec<usize>,
    pub(super) hidden: Vec<Layer>,
    pub(super) output: Layer,
}

pub(in crate::surrogate) fn check_hidden(hidden: &[usize]) -> Result<()> {
    within("hidden", hidden.len(), 1..=16).map_err(|error| error.context("the number of layers"))?;
    hidden.iter().try_for_each(|&width| within("hidden", width, 1..=1024))
}

impl Shape {
    /// A network with at least one hidden layer.
    pub fn new(dim: usize, hidden_widths: &[usize]) -> Self {
        let above = |below: Layer, units: usize| Layer {
            units,
            start: below.start + below.groups * below.lines,
            groups: below.own_groups(),
            lines: units,
        };
        let units = hidden_widths[0].next_multiple_of(PANEL);
        let mut hidden = vec![Layer { units, start: 0, groups: units.div_ceil(GROUP), lines: dim + 1 }];
        for width in &hidden_widths[1..] {
            hidden.push(above(hidden[hidden.len() - 1], width.next_multiple_of(PANEL)));
        }
        let output = above(hidden[hidden.len() - 1], 1);
        Self { widths: [&[dim], hidden_widths, &[1]].concat(), hidden, output }
    }

    pub fn dim(&self) -> usize {
        self.widths[0]
    }

    /// The length of the flat array.
    pub fn len(&self) -> usize {
        16 * (self.output.start + self.output.groups)
    }

    /// How many parameters there are, padding aside.
    pub fn parameters(&self) -> usize {
        self.widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum()
    }

    /// A flat array of `value(layer, unit, input)`. The bias counts as a layer's last input.
    pub fn fill(&self, mut value: impl FnMut(usize, usize, usize) -> f32) -> Weights {
        let mut flat = aligned(0.0, self.len());
        let layers = self.hidden.iter().chain([&self.output]);
        for (index, (layer, pair)) in layers.zip(self.widths.windows(2)).enumerate() {
            let lines = layer.of_mut(&mut flat);
            for unit in 0..pair[1] {
                for input in 0..=pair[0] {
                    let (line, lane) = match index {
                        0 => (unit / GROUP * layer.lines + input, unit % GROUP),
                        _ if input == pair[0] => (unit, GROUP),
                        _ => (input / GROUP * layer.lines + unit, input % GROUP),
                    };
                    lines[line][lane] = value(index, unit, input);
                }
            }
        }
        flat
    }

    /// Weights and biases uniform within ±1/√fan-in.
    pub fn initial_weights(&self, rng: &mut Rng) -> Weights {
        self.fill(|layer, _, _| (2.0 * rng.random::<f32>() - 1.0) / (self.widths[layer] as f32).sqrt())
    }
}
