//! AVX-512 vectors. `fearless_simd` only uses AVX-512 on Ice Lake or newer, and many servers are older.

use std::ops::{Add, Mul, Sub};

use archmage::{
    SimdToken, X64V4Token, arcane,
    intrinsics::x86_64::{
        __m512, _CMP_GT_OQ, _mm_loadu_ps, _mm512_add_ps, _mm512_and_si512, _mm512_broadcast_f32x4, _mm512_castps_si512,
        _mm512_castsi512_ps, _mm512_cmp_ps_mask, _mm512_fmadd_ps, _mm512_loadu_ps, _mm512_maskz_mov_ps, _mm512_max_ps,
        _mm512_mul_ps, _mm512_or_si512, _mm512_permutevar_ps, _mm512_set1_epi32, _mm512_set1_ps, _mm512_storeu_ps,
        _mm512_sub_ps,
    },
};

use super::vector::{LANES, Lanes, Machine, Vector};

/// Proof that the processor has these instructions.
#[derive(Clone, Copy)]
pub struct Avx512(X64V4Token);

#[derive(Clone, Copy)]
pub struct Register(X64V4Token, __m512);

/// Evaluates `$body`, which sees only the listed variables, where the intrinsics are safe to call.
macro_rules! intrinsics {
    ($token:expr, ($($name:ident: $kind:ty = $value:expr),*) -> $result:ty $body:block) => {{
        #[arcane]
        fn call(_token: X64V4Token, $($name: $kind),*) -> $result $body
        call($token, $($value),*)
    }};
}

impl Avx512 {
    pub fn detect() -> Option<Self> {
        X64V4Token::summon().map(Self)
    }

    /// Compiles `kernel` with these instructions, and runs it.
    #[inline(always)]
    pub fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        #[arcane]
        fn call<T, F: FnOnce() -> T>(_token: X64V4Token, kernel: F) -> T {
            kernel()
        }
        call(self.0, kernel)
    }
}

impl Machine for Avx512 {
    type Vector = Register;

    const IS_WIDE: bool = true;

    #[inline(always)]
    fn splat(self, value: f32) -> Register {
        Register(self.0, intrinsics!(self.0, (value: f32 = value) -> __m512 { _mm512_set1_ps(value) }))
    }

    #[inline(always)]
    fn load(self, lanes: &Lanes) -> Register {
        Register(self.0, intrinsics!(self.0, (lanes: &Lanes = lanes) -> __m512 { _mm512_loadu_ps(lanes) }))
    }
}

impl Add for Register {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0, intrinsics!(self.0, (a: __m512 = self.1, b: __m512 = other.1) -> __m512 { _mm512_add_ps(a, b) }))
    }
}

impl Sub for Register {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0, intrinsics!(self.0, (a: __m512 = self.1, b: __m512 = other.1) -> __m512 { _mm512_sub_ps(a, b) }))
    }
}

impl Mul<f32> for Register {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        let product = intrinsics!(self.0, (a: __m512 = self.1, b: f32 = factor) -> __m512 { _mm512_mul_ps(a, _mm512_set1_ps(b)) });
        Self(self.0, product)
    }
}

impl Vector for Register {
    #[inline(always)]
    fn lanes(self) -> Lanes {
        intrinsics!(self.0, (a: __m512 = self.1) -> Lanes {
            let mut lanes = [0.0; LANES];
            _mm512_storeu_ps(&mut lanes, a);
            lanes
        })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        let sum = intrinsics!(self.0, (a: __m512 = self.1, b: __m512 = factor.1, c: __m512 = term.1) -> __m512 {
            _mm512_fmadd_ps(a, b, c)
        });
        Self(self.0, sum)
    }

    #[inline(always)]
    fn scale_add(self, factor: f32, term: Self) -> Self {
        self.mul_add(Avx512(self.0).splat(factor), term)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0, intrinsics!(self.0, (a: __m512 = self.1, b: __m512 = other.1) -> __m512 { _mm512_max_ps(a, b) }))
    }

    #[inline(always)]
    fn where_above(self, value: Self, limit: f32) -> Self {
        let kept = intrinsics!(self.0, (a: __m512 = self.1, value: __m512 = value.1, limit: f32 = limit) -> __m512 {
            _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_GT_OQ>(value, _mm512_set1_ps(limit)), a)
        });
        Self(self.0, kept)
    }

    #[inline(always)]
    fn tagged(self, tag: u32) -> Self {
        let tagged = intrinsics!(self.0, (a: __m512 = self.1, tag: u32 = tag) -> __m512 {
            let cleared = _mm512_and_si512(_mm512_castps_si512(a), _mm512_set1_epi32(!3));
            _mm512_castsi512_ps(_mm512_or_si512(cleared, _mm512_set1_epi32(tag as i32)))
        });
        Self(self.0, tagged)
    }

    #[inline(always)]
    fn choose(self, options: &[f32; 4]) -> Self {
        let chosen = intrinsics!(self.0, (tags: __m512 = self.1, options: &[f32; 4] = options) -> __m512 {
            _mm512_permutevar_ps(_mm512_broadcast_f32x4(_mm_loadu_ps(options)), _mm512_castps_si512(tags))
        });
        Self(self.0, chosen)
    }
}
