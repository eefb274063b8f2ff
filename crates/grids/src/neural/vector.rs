//! The vectors of 16 floats that the kernels are written in. Each operation works lane by lane and
//! rounds once, so every machine gives the same bits.

use std::ops::{Add, Mul, Sub};

use calibo_core::numeric::simd::is_wide;
use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdFloat, f32x4, f32x16, u8x64, u32x16};

pub const LANES: usize = 16;

pub type Lanes = [f32; LANES];

/// A set of instructions.
pub trait Machine: Copy {
    type Vector: Vector;

    /// Whether it has 32 registers of 16 floats. That decides the shape of a tile, but never the order of a sum.
    const IS_WIDE: bool;

    fn splat(self, value: f32) -> Self::Vector;

    fn load(self, lanes: &Lanes) -> Self::Vector;
}

pub trait Vector: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<f32, Output = Self> {
    fn lanes(self) -> Lanes;

    /// `self · factor + term`, fused.
    fn mul_add(self, factor: Self, term: Self) -> Self;

    /// Like `mul_add`, with one factor for all lanes.
    fn scale_add(self, factor: f32, term: Self) -> Self;

    /// `self` where it is above `other`, and `other` elsewhere.
    fn max(self, other: Self) -> Self;

    /// `self` where `value` is above `limit`, and zero elsewhere.
    fn where_above(self, value: Self, limit: f32) -> Self;

    /// Writes `tag`, which is below 4, over the last two bits of each lane.
    fn tagged(self, tag: u32) -> Self;

    /// In each lane, the option that its tag names.
    fn choose(self, options: &[f32; 4]) -> Self;
}

/// Every `step`th of `cells`, from the first.
#[inline(always)]
pub fn load<M: Machine, const COUNT: usize>(machine: M, cells: &[Lanes], step: usize) -> [M::Vector; COUNT] {
    let cells = &cells[..=(COUNT - 1) * step];
    let mut vectors = [machine.splat(0.0); COUNT];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = machine.load(&cells[index * step]);
    }
    vectors
}

#[inline(always)]
pub fn store<V: Vector, const COUNT: usize>(vectors: [V; COUNT], cells: &mut [Lanes], step: usize) {
    let cells = &mut cells[..=(COUNT - 1) * step];
    for (index, vector) in vectors.iter().enumerate() {
        cells[index * step] = vector.lanes();
    }
}

impl<S: Simd> Machine for S {
    type Vector = f32x16<S>;

    const IS_WIDE: bool = is_wide::<S>();

    #[inline(always)]
    fn splat(self, value: f32) -> f32x16<S> {
        f32x16::splat(self, value)
    }

    #[inline(always)]
    fn load(self, lanes: &Lanes) -> f32x16<S> {
        f32x16::from_slice(self, lanes)
    }
}

impl<S: Simd> Vector for f32x16<S> {
    #[inline(always)]
    fn lanes(self) -> Lanes {
        *self
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self.mul_add_precise(factor, term)
    }

    #[inline(always)]
    fn scale_add(self, factor: f32, term: Self) -> Self {
        self.mul_add_precise(factor, term)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.simd_gt(other).select(self, other)
    }

    #[inline(always)]
    fn where_above(self, value: Self, limit: f32) -> Self {
        value.simd_gt(limit).select(self, f32x16::splat(self.simd, 0.0))
    }

    #[inline(always)]
    fn tagged(self, tag: u32) -> Self {
        ((self.bitcast::<u32x16<S>>() & !3) | tag).bitcast()
    }

    #[inline(always)]
    fn choose(self, options: &[f32; 4]) -> Self {
        // Option t lies in the bytes 4t to 4t + 3.
        let bytes: u8x64<S> = ((self.bitcast::<u32x16<S>>() & 3) * 0x0404_0404 + 0x0302_0100).bitcast();
        f32x16::block_splat(f32x4::from_slice(self.simd, options)).swizzle_dyn_within_blocks(bytes)
    }
}
