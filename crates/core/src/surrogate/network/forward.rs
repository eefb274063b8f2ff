//! The forward pass, over a strip of `WIDTH` vectors of 16 points each.

use fearless_simd::{Bytes, Simd, SimdBase, f32x16, i32x16};

use super::shape::{GROUP, Layer, Line, Shape};
use crate::numeric::simd::{PANEL, Tile, each};

/// One input or one unit, at every point of a strip.
pub(super) type Strip<S, const WIDTH: usize> = [f32x16<S>; WIDTH];
type Panel<S, const WIDTH: usize> = [Strip<S, WIDTH>; PANEL];

/// Puts points, as `Points::singles` lays them out, into strips: by strip, and then by input.
#[inline(always)]
pub(super) fn load<S: Simd, const WIDTH: usize>(simd: S, points: &[Line], dim: usize, strips: &mut [Strip<S, WIDTH>]) {
    for (blocks, strip) in points.chunks(WIDTH * dim).zip(strips.chunks_exact_mut(dim)) {
        for (i, block) in blocks.chunks_exact(dim).enumerate() {
            for (input, &lanes) in strip.iter_mut().zip(block) {
                input[i] = f32x16::load_array(simd, lanes);
            }
        }
    }
}

/// The activations of every hidden layer, for one strip.
pub(super) struct Activations<S: Simd, const WIDTH: usize> {
    /// By layer, in whole groups.
    pub layers: Vec<Vec<Panel<S, WIDTH>>>,
}

impl<S: Simd, const WIDTH: usize> Activations<S, WIDTH> {
    pub fn new(simd: S, shape: &Shape) -> Self {
        let zeros =
            |layer: &Layer| vec![[[f32x16::splat(simd, 0.0); WIDTH]; PANEL]; GROUP / PANEL * layer.own_groups()];
        Self { layers: shape.hidden.iter().map(zeros).collect() }
    }

    /// The network's output at the points `x`. The last hidden layer's activations are stored only if `KEEPS_LAST`.
    #[inline(always)]
    pub fn pass<const KEEPS_LAST: bool>(
        &mut self,
        simd: S,
        shape: &Shape,
        weights: &[f32],
        x: &[Strip<S, WIDTH>],
    ) -> Strip<S, WIDTH> {
        let last = shape.hidden.len() - 1;
        let outgoing = shape.output.of(weights);
        let mut output = Tile::starting(simd, [outgoing[0][GROUP]]);
        // Each layer's loop is written out for both uses of its units, so that they stay in registers.
        macro_rules! for_each_panel {
            ($depth:expr, $units:ident, |$group:ident, $part:ident| $sums:expr) => {
                let panels = &mut $units[..shape.hidden[$depth].units / PANEL];
                for ($group, panels) in panels.chunks_mut(GROUP / PANEL).enumerate() {
                    if $depth < last {
                        for ($part, panel) in (0..GROUP / PANEL).zip(panels) {
                            *panel = rectify($sums);
                        }
                        continue;
                    }
                    for ($part, panel) in (0..GROUP / PANEL).zip(panels) {
                        let units = rectify($sums);
                        for (&unit, &weight) in units.iter().zip(&outgoing[$group].as_chunks::<PANEL>().0[$part]) {
                            output.add(simd, &[weight], unit);
                        }
                        if KEEPS_LAST {
                            *panel = units;
                        }
                    }
                }
            };
        }
        let units = &mut self.layers[0];
        let lines = shape.hidden[0].of(weights);
        for_each_panel!(0, units, |group, part| first_sums(simd, &lines[group * (x.len() + 1)..], part, x));
        for depth in 1..=last {
            let (below, above) = self.layers.split_at_mut(depth);
            let inputs = below[depth - 1].as_flattened().as_chunks().0;
            let units = &mut above[0];
            let layer = shape.hidden[depth];
            let lines = layer.of(weights);
            for_each_panel!(depth, units, |group, part| {
                later_sums(simd, &lines[GROUP * group + PANEL * part..], layer.lines, inputs)
            });
        }
        output.0[0]
    }
}

/// The sums of one panel of the first layer. `lines` starts with those of its group, of which it is the given `part`.
#[inline(always)]
fn first_sums<S: Simd, const WIDTH: usize>(
    simd: S,
    lines: &[Line],
    part: usize,
    x: &[Strip<S, WIDTH>],
) -> Panel<S, WIDTH> {
    let mut sums = Tile::starting(simd, lines[x.len()].as_chunks().0[part]);
    for (line, &x) in lines.iter().zip(x) {
        sums.add(simd, &line.as_chunks().0[part], x);
    }
    sums.0
}

/// The sums of one panel of a later layer. `lines` starts with the panel's, which recur every `stride` lines.
#[inline(always)]
fn later_sums<S: Simd, const WIDTH: usize>(
    simd: S,
    lines: &[Line],
    stride: usize,
    inputs: &[[Strip<S, WIDTH>; GROUP]],
) -> Panel<S, WIDTH> {
    let first = &lines[..PANEL];
    let mut sums = Tile::starting(simd, each!(unit in PANEL => first[unit][GROUP]));
    for (group, inputs) in inputs.iter().enumerate() {
        let lines = &lines[group * stride..][..PANEL];
        for (lane, &input) in inputs.iter().enumerate() {
            sums.add(simd, &each!(unit in PANEL => lines[unit][lane]), input);
        }
    }
    sums.0
}

/// ReLU on the bits as integers: the same value, and on some processors it leaves the FMA units free.
#[inline(always)]
fn rectify<S: Simd, const WIDTH: usize>(sums: Panel<S, WIDTH>) -> Panel<S, WIDTH> {
    each!(unit in PANEL => each!(i in WIDTH => sums[unit][i].bitcast::<i32x16<S>>().max(0).bitcast()))
}
