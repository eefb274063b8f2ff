//! Winograd's minimal filter F(4, 5) (Lavin and Gray 2016): four outputs of a kernel of five cost 8
//! products, not 20. In two dimensions, 16 outputs cost 64 products, not 400.
//!
//! The outputs are `outputs(kernel(g) ⊙ inputs(d))`. The points are 0, ±1, ±2, ±½ and ∞, in that order.

use super::vector::Vector;

pub const KERNEL: usize = 5;
pub const OUTPUTS: usize = 4;
pub const POINTS: usize = KERNEL + OUTPUTS - 1;
/// The product at the point 1 enters every output exactly once, so the bias can be added to it.
pub const BIAS_POINT: usize = 1;

#[inline(always)]
pub fn inputs<V: Vector>(d: [V; POINTS]) -> [V; POINTS] {
    let (even_1, odd_1) = (d[4].scale_add(-4.25, d[2] + d[6]), d[3].scale_add(-4.25, d[1] + d[5]));
    let even_2 = d[4].scale_add(-1.25, d[2].scale_add(0.25, d[6]));
    let odd_2 = d[3].scale_add(-1.25, d[1].scale_add(0.25, d[5]));
    let even_half = d[4].scale_add(-5.0, d[2].scale_add(4.0, d[6]));
    let odd_half = d[3].scale_add(-5.0, d[1].scale_add(4.0, d[5]));
    [
        (d[4] - d[2]).scale_add(5.25, d[0] - d[6]),
        even_1 + odd_1,
        even_1 - odd_1,
        odd_2.scale_add(2.0, even_2),
        odd_2.scale_add(-2.0, even_2),
        odd_half.scale_add(0.5, even_half),
        odd_half.scale_add(-0.5, even_half),
        (d[3] - d[5]).scale_add(5.25, d[7] - d[1]),
    ]
}

/// Evaluates the kernel as a polynomial at each point, divided by the product of that point's distances to the others.
#[inline(always)]
pub fn kernel<V: Vector>(g: [V; KERNEL]) -> [V; POINTS] {
    let mut values = [g[0]; POINTS];
    for (pair, (point, distances)) in [(1.0f32, -4.5f32), (2.0, 90.0), (0.5, 1.40625)].into_iter().enumerate() {
        let square = point * point;
        let (even, odd) = (g[4].scale_add(square, g[2]).scale_add(square, g[0]), g[3].scale_add(square, g[1]));
        values[2 * pair + 1] = odd.scale_add(point, even) * distances.recip();
        values[2 * pair + 2] = odd.scale_add(-point, even) * distances.recip();
    }
    values[POINTS - 1] = g[4];
    values
}

#[inline(always)]
pub fn outputs<V: Vector>(m: [V; POINTS]) -> [V; OUTPUTS] {
    let (even, odd) = ([m[1] + m[2], m[3] + m[4], m[5] + m[6]], [m[1] - m[2], m[3] - m[4], m[5] - m[6]]);
    [
        (m[0] + even[0]) + (even[1] + even[2]),
        odd[2].scale_add(0.5, odd[1].scale_add(2.0, odd[0])),
        even[2].scale_add(0.25, even[1].scale_add(4.0, even[0])),
        odd[2].scale_add(0.125, odd[1].scale_add(8.0, odd[0] + m[7])),
    ]
}
