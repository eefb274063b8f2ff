//! The forward pass, for one block of 16 points.

use fearless_simd::{Bytes, Simd, SimdBase, SimdFloat, f32x16, i32x16};

use super::shape::{Layer, Shape};
use crate::numeric::simd::{PANEL, accumulate};

/// The activations of one panel's five units.
#[inline(always)]
pub(super) fn activate<S: Simd>(simd: S, panel: &[[f32; PANEL]], inputs: &[f32x16<S>]) -> [f32x16<S>; PANEL] {
    let (weights, biases) = panel.split_at(panel.len() - 1);
    let mut units = [f32x16::splat(simd, 0.0); PANEL];
    for j in 0..PANEL {
        units[j] = f32x16::splat(simd, biases[0][j]);
    }
    units = accumulate(simd, units, weights, inputs);
    for unit in &mut units {
        // ReLU on the bits as integers: the same value, and it leaves the FMA units free.
        *unit = unit.bitcast::<i32x16<S>>().max(0).bitcast();
    }
    units
}

#[inline(always)]
pub(super) fn hidden<S: Simd>(simd: S, layer: Layer, weights: &[f32], inputs: &[f32x16<S>], units: &mut [f32x16<S>]) {
    for (panel, units) in units[..layer.units()].as_chunks_mut().0.iter_mut().enumerate() {
        *units = activate(simd, layer.panel(weights, panel), inputs);
    }
}

/// The network's output. `keep` is shown each panel of the last hidden layer, which needs no store
/// unless a gradient is wanted.
#[inline(always)]
pub(super) fn output<S: Simd>(
    simd: S,
    shape: &Shape,
    weights: &[f32],
    inputs: &[f32x16<S>],
    mut keep: impl FnMut(usize, [f32x16<S>; PANEL]),
) -> f32x16<S> {
    let (last, (start, width)) = (shape.hidden[shape.hidden.len() - 1], shape.output);
    let mut sum = f32x16::splat(simd, weights[start + width]);
    for (panel, outgoing) in weights[start..start + width].as_chunks::<PANEL>().0.iter().enumerate() {
        let units = activate(simd, last.panel(weights, panel), inputs);
        for j in 0..PANEL {
            sum = units[j].mul_add_precise(outgoing[j], sum);
        }
        keep(panel, units);
    }
    sum
}
