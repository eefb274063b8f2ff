//! The forward pass, over blocks of 16 points.

use fearless_simd::{Bytes, Simd, SimdBase, SimdFloat, f32x16, i32x16};

use super::shape::{Layer, Shape};
use crate::numeric::simd::{PANEL, accumulate};

/// Vectors by block of 16 points, then by unit.
pub(super) struct Blocks<S: Simd> {
    pub width: usize,
    pub vectors: Vec<f32x16<S>>,
}

impl<S: Simd> Blocks<S> {
    /// Each block holds `units` units, then a unit of ones for the bias, then padding to an even width.
    pub fn new(simd: S, blocks: usize, units: usize) -> Self {
        let width = (units + 1).next_multiple_of(2);
        let vectors = (0..blocks * width).map(|i| f32x16::splat(simd, f32::from(i % width == units))).collect();
        Self { width, vectors }
    }

    /// Takes points as `Points::singles` lays them out.
    #[inline(always)]
    pub fn load(&mut self, simd: S, points: &[[f32; 16]], dim: usize) {
        for (block, points) in self.vectors.chunks_exact_mut(self.width).zip(points.chunks_exact(dim)) {
            for (vector, &lanes) in block.iter_mut().zip(points) {
                *vector = f32x16::load_array(simd, lanes);
            }
        }
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> &[f32x16<S>] {
        &self.vectors[block * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn block_mut(&mut self, block: usize) -> &mut [f32x16<S>] {
        &mut self.vectors[block * self.width..][..self.width]
    }
}

/// Compiles `$work` for each small number of inputs, so that its short loops are unrolled. Their overhead would
/// otherwise cost as much as their arithmetic. Narrow vectors gain too little to justify the extra code.
macro_rules! for_known_inputs {
    ($layer:ident => $work:expr) => {
        for_known_inputs!($layer => $work, 1 2 3 4 5 6 7 8 9 10)
    };
    ($layer:ident => $work:expr, $($inputs:literal)*) => {
        match $layer.inputs {
            $($inputs if const { size_of::<S::f32s>() > 16 } => {
                let $layer = Layer { inputs: $inputs, ..$layer };
                $work
            })*
            _ => $work,
        }
    };
}

/// The activations of one panel's five units.
#[inline(always)]
fn activate<S: Simd>(simd: S, panel: &[[f32; PANEL]], inputs: &[f32x16<S>]) -> [f32x16<S>; PANEL] {
    let mut units = [f32x16::splat(simd, 0.0); PANEL];
    for (unit, &bias) in units.iter_mut().zip(&panel[inputs.len()]) {
        *unit = f32x16::splat(simd, bias);
    }
    units = accumulate(simd, units, &panel[..inputs.len()], inputs);
    for unit in &mut units {
        // ReLU on the bits as integers: the same value, and it leaves the FMA units free.
        *unit = unit.bitcast::<i32x16<S>>().max(0).bitcast();
    }
    units
}

#[inline(always)]
pub(super) fn hidden<S: Simd>(simd: S, layer: Layer, weights: &[f32], inputs: &Blocks<S>, units: &mut Blocks<S>) {
    for_known_inputs!(layer => {
        let panels = layer.weights(weights);
        for (inputs, units) in inputs.vectors.chunks_exact(inputs.width).zip(units.vectors.chunks_exact_mut(units.width)) {
            for (panel, units) in panels.chunks_exact(layer.rows()).zip(units.as_chunks_mut().0) {
                *units = activate(simd, panel, &inputs[..layer.inputs]);
            }
        }
    });
}

/// The last hidden layer and the output at once, with no store between them.
#[inline(always)]
pub(super) fn output<S: Simd>(simd: S, shape: &Shape, weights: &[f32], inputs: &Blocks<S>, outputs: &mut [f32x16<S>]) {
    let last = shape.hidden[shape.hidden.len() - 1];
    let (start, width) = shape.output;
    let outgoing = weights[start..start + width].as_chunks::<PANEL>().0;
    let bias = weights[start + width];
    for_known_inputs!(last => {
        let panels = last.weights(weights);
        for (block, output) in outputs.iter_mut().enumerate() {
            let inputs = &inputs.vectors[block * inputs.width..][..last.inputs];
            let mut rest = panels;
            let mut sum = f32x16::splat(simd, bias);
            for outgoing in outgoing {
                let Some(panel) = rest.split_off(..last.rows()) else { break };
                let units = activate(simd, panel, inputs);
                for j in 0..PANEL {
                    sum = units[j].mul_add_precise(outgoing[j], sum);
                }
            }
            *output = sum;
        }
    });
}
