//! The forward pass, over a strip of 64 points.

use fearless_simd::{Bytes, Simd, SimdBase, f32x16, i32x16};

use super::shape::{GROUP, Layer, Line, Shape};
use crate::numeric::simd::{PANEL, Tile, each};

/// The vectors in a strip. A panel is set up once for all of them, and a tile covers `WIDTH` of them.
pub(super) const VECTORS: usize = 4;
/// One input or one unit, at every point of a strip.
pub(super) type Strip<S> = [f32x16<S>; VECTORS];
type Sums<S, const WIDTH: usize> = [[f32x16<S>; WIDTH]; PANEL];

/// Does `$step` for the five indices from `$first` on, without a loop. The compiler finds the step too long to unroll,
/// but counting and branching would take a fifth of its instructions.
macro_rules! written_out {
    ($index:ident in $first:expr => $step:block) => {
        written_out!($index in $first => $step, 0 1 2 3 4)
    };
    ($index:ident in $first:expr => $step:block, $($offset:literal)+) => {
        $({
            let $index = $first + $offset;
            $step
        })+
    };
}

/// Puts points, as `Points::singles` lays them out, into strips: by strip, and then by input.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, points: &[Line], dim: usize, strips: &mut [Strip<S>]) {
    for (blocks, strip) in points.chunks(VECTORS * dim).zip(strips.chunks_exact_mut(dim)) {
        for (i, block) in blocks.chunks_exact(dim).enumerate() {
            for (input, &lanes) in strip.iter_mut().zip(block) {
                input[i] = f32x16::load_array(simd, lanes);
            }
        }
    }
}

/// The activations of every hidden layer, for one strip.
pub(super) struct Activations<S: Simd> {
    /// By layer, in whole groups.
    pub layers: Vec<Vec<[Strip<S>; PANEL]>>,
}

impl<S: Simd> Activations<S> {
    pub fn new(simd: S, shape: &Shape) -> Self {
        let zeros =
            |layer: &Layer| vec![[[f32x16::splat(simd, 0.0); VECTORS]; PANEL]; GROUP / PANEL * layer.own_groups()];
        Self { layers: shape.hidden.iter().map(zeros).collect() }
    }

    /// The network's output at the first `vectors` of the points `x`. The last hidden layer's activations are stored
    /// only if `KEEPS_LAST`.
    #[inline(always)]
    pub fn pass<const WIDTH: usize, const KEEPS_LAST: bool>(
        &mut self,
        simd: S,
        shape: &Shape,
        weights: &[f32],
        x: &[Strip<S>],
        vectors: usize,
    ) -> Strip<S> {
        let last = shape.hidden.len() - 1;
        let tiles = vectors.min(VECTORS).div_ceil(WIDTH);
        let outgoing = shape.output.of(weights);
        let mut output = [f32x16::splat(simd, outgoing[0][GROUP]); VECTORS];
        // Each layer's loop is written out for both uses of its units, so that they stay in registers.
        macro_rules! for_each_tile {
            ($depth:expr, $units:ident, |$group:ident, $part:ident| $lines:expr, |$own:ident, $tile:ident| $sums:expr) => {
                let panels = &mut $units[..shape.hidden[$depth].units / PANEL];
                for ($group, panels) in panels.chunks_mut(GROUP / PANEL).enumerate() {
                    for ($part, panel) in (0..GROUP / PANEL).zip(panels) {
                        let $own = $lines;
                        if $depth < last {
                            for $tile in 0..tiles {
                                store(rectify::<S, WIDTH>($sums), panel, $tile);
                            }
                            continue;
                        }
                        let outgoing: &[f32; PANEL] = &outgoing[$group].as_chunks().0[$part];
                        for ($tile, output) in (0..tiles).zip(output.as_chunks_mut::<WIDTH>().0) {
                            let units = rectify($sums);
                            let mut sum = Tile([*output]);
                            for (&unit, &weight) in units.iter().zip(outgoing) {
                                sum.add(simd, &[weight], unit);
                            }
                            [*output] = sum.0;
                            if KEEPS_LAST {
                                store(units, panel, $tile);
                            }
                        }
                    }
                }
            };
        }
        let units = &mut self.layers[0];
        let lines = shape.hidden[0].of(weights);
        for_each_tile!(0, units, |group, part| &lines[group * (x.len() + 1)..][..=x.len()], |own, tile| {
            first_sums(simd, own, part, x, tile)
        });
        for depth in 1..=last {
            let (below, above) = self.layers.split_at_mut(depth);
            let inputs = below[depth - 1].as_flattened().as_chunks().0;
            let units = &mut above[0];
            let layer = shape.hidden[depth];
            let lines = layer.of(weights);
            for_each_tile!(depth, units, |group, part| &lines[GROUP * group + PANEL * part..], |own, tile| {
                later_sums(simd, own, layer.lines, inputs, tile)
            });
        }
        output
    }
}

/// The sums of one tile of the first layer. `lines` are those of its group, of which its panel is the given `part`.
#[inline(always)]
fn first_sums<S: Simd, const WIDTH: usize>(
    simd: S,
    lines: &[Line],
    part: usize,
    x: &[Strip<S>],
    tile: usize,
) -> Sums<S, WIDTH> {
    let mut sums = Tile::starting(simd, lines[x.len()].as_chunks().0[part]);
    for (line, x) in lines.iter().zip(x) {
        sums.add(simd, &line.as_chunks().0[part], x.as_chunks().0[tile]);
    }
    sums.0
}

/// The sums of one tile of a later layer. `lines` starts with its panel's, which recur every `stride` lines.
#[inline(always)]
fn later_sums<S: Simd, const WIDTH: usize>(
    simd: S,
    lines: &[Line],
    stride: usize,
    inputs: &[[Strip<S>; GROUP]],
    tile: usize,
) -> Sums<S, WIDTH> {
    let first = &lines[..PANEL];
    let mut sums = Tile::starting(simd, each!(unit in PANEL => first[unit][GROUP]));
    for (group, inputs) in inputs.iter().enumerate() {
        let lines = &lines[group * stride..][..PANEL];
        for start in (0..GROUP).step_by(PANEL) {
            written_out!(lane in start => {
                sums.add(simd, &each!(unit in PANEL => lines[unit][lane]), inputs[lane].as_chunks().0[tile]);
            });
        }
    }
    sums.0
}

#[inline(always)]
fn store<S: Simd, const WIDTH: usize>(units: Sums<S, WIDTH>, panel: &mut [Strip<S>; PANEL], tile: usize) {
    for unit in 0..PANEL {
        panel[unit].as_chunks_mut().0[tile] = units[unit];
    }
}

/// ReLU on the bits as integers: the same value, and on some processors it leaves the FMA units free.
#[inline(always)]
fn rectify<S: Simd, const WIDTH: usize>(sums: Sums<S, WIDTH>) -> Sums<S, WIDTH> {
    each!(unit in PANEL => each!(i in WIDTH => sums[unit][i].bitcast::<i32x16<S>>().max(0).bitcast()))
}
