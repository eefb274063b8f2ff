//! Turns vectors of points into vectors of units, for the backward pass.

#[cfg(target_arch = "x86_64")]
mod avx2;

use fearless_simd::{Simd, SimdBase, f32x16};

use crate::numeric::simd::each;

/// Swaps the rows and columns of 256 numbers.
#[inline(always)]
pub(super) fn transpose<S: Simd>(rows: [&f32x16<S>; 16], columns: &mut [f32x16<S>; 16]) {
    #[cfg(target_arch = "x86_64")]
    if let fearless_simd::Level::Avx2(avx2) = rows[0].simd.level() {
        return avx2::transpose(avx2, rows, columns);
    }
    // Four perfect shuffles do it.
    *columns = shuffle(shuffle(shuffle(shuffle(each!(row in 16 => *rows[row])))));
}

#[inline(always)]
fn shuffle<S: Simd>(rows: [f32x16<S>; 16]) -> [f32x16<S>; 16] {
    let mut shuffled = rows;
    for row in 0..8 {
        (shuffled[2 * row], shuffled[2 * row + 1]) = rows[row].interleave(rows[row + 8]);
    }
    shuffled
}
