//! AVX2 is slow to move numbers between the halves of a register. So the halves are loaded one by one, and a block of
//! four by four is transposed within each.

use std::arch::x86_64::{__m256, _mm256_unpackhi_ps, _mm256_unpacklo_ps};

use fearless_simd::{Avx2, Simd, SimdBase, SimdCombine, SimdFrom, f32x4, f32x8, f32x16};

use crate::numeric::simd::each;

#[inline(always)]
pub(super) fn transpose<S: Simd>(avx2: Avx2, rows: [&f32x16<S>; 16], columns: &mut [f32x16<S>; 16]) {
    for (quarter, columns) in columns.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        for half in 0..2 {
            let quads = each!(row in 8 => f32x4::load_array(avx2, rows[8 * half + row].as_chunks().0[quarter]));
            let blocks = shuffle(avx2, shuffle(avx2, each!(row in 4 => quads[row].combine(quads[row + 4]).into())));
            for column in 0..4 {
                columns[column].as_chunks_mut().0[half] = *f32x8::simd_from(avx2, blocks[column]);
            }
        }
    }
}

fearless_simd::kernel!(
    #[inline(always)]
    fn shuffle(avx2: Avx2, rows: [__m256; 4]) -> [__m256; 4] {
        let [a, b, c, d] = rows;
        [_mm256_unpacklo_ps(a, c), _mm256_unpackhi_ps(a, c), _mm256_unpacklo_ps(b, d), _mm256_unpackhi_ps(b, d)]
    }
);
