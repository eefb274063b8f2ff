//! 2×2 max-pooling and ReLU. An output's last two bits say which corner won, so the backward pass needs no other record.

use super::vector::Vector;

/// A zero tagged with a corner is a denormal, which is slow. So the ReLU only passes values above the denormals.
const OPENING: f32 = f32::MIN_POSITIVE;

/// The corners come column by column: top left, bottom left, top right, bottom right.
#[inline(always)]
pub fn pool<V: Vector>([a, b, c, d]: [V; 4]) -> V {
    let best = a.tagged(0).max(b.tagged(1)).max(c.tagged(2).max(d.tagged(3)));
    best.where_above(best, OPENING)
}

/// The row and the column, each 0 or 1, of the corner that gave `output`.
#[inline(always)]
pub fn winner(output: f32) -> (usize, usize) {
    let tag = output.to_bits() as usize;
    (tag & 1, tag >> 1 & 1)
}
