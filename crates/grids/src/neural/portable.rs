//! Vectors in plain code. They are the fallback on other processors, and the reference for testing the SIMD versions.
//!
//! Nothing here is inlined: spelt out lane by lane, the kernels take minutes to compile.

use std::{
    array,
    ops::{Add, Mul, Sub},
};

use super::vector::{LANES, Lanes, Machine, Vector};

#[derive(Clone, Copy)]
pub struct Portable;

#[derive(Clone, Copy)]
pub struct Floats(Lanes);

impl Floats {
    fn from_lanes(lane: impl FnMut(usize) -> f32) -> Self {
        Self(array::from_fn(lane))
    }
}

impl Machine for Portable {
    type Vector = Floats;

    const IS_WIDE: bool = false;

    #[inline(never)]
    fn splat(self, value: f32) -> Floats {
        Floats([value; LANES])
    }

    #[inline(never)]
    fn load(self, lanes: &Lanes) -> Floats {
        Floats(*lanes)
    }
}

impl Add for Floats {
    type Output = Self;

    #[inline(never)]
    fn add(self, other: Self) -> Self {
        Self::from_lanes(|lane| self.0[lane] + other.0[lane])
    }
}

impl Sub for Floats {
    type Output = Self;

    #[inline(never)]
    fn sub(self, other: Self) -> Self {
        Self::from_lanes(|lane| self.0[lane] - other.0[lane])
    }
}

impl Mul<f32> for Floats {
    type Output = Self;

    #[inline(never)]
    fn mul(self, factor: f32) -> Self {
        Self(self.0.map(|value| value * factor))
    }
}

impl Vector for Floats {
    #[inline(never)]
    fn lanes(self) -> Lanes {
        self.0
    }

    #[inline(never)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self::from_lanes(|lane| self.0[lane].mul_add(factor.0[lane], term.0[lane]))
    }

    #[inline(never)]
    fn scale_add(self, factor: f32, term: Self) -> Self {
        Self::from_lanes(|lane| self.0[lane].mul_add(factor, term.0[lane]))
    }

    #[inline(never)]
    fn max(self, other: Self) -> Self {
        Self::from_lanes(|lane| if self.0[lane] > other.0[lane] { self.0[lane] } else { other.0[lane] })
    }

    #[inline(never)]
    fn where_above(self, value: Self, limit: f32) -> Self {
        Self::from_lanes(|lane| if value.0[lane] > limit { self.0[lane] } else { 0.0 })
    }

    #[inline(never)]
    fn tagged(self, tag: u32) -> Self {
        Self(self.0.map(|value| f32::from_bits(value.to_bits() & !3 | tag)))
    }

    #[inline(never)]
    fn choose(self, options: &[f32; 4]) -> Self {
        Self(self.0.map(|value| options[value.to_bits() as usize & 3]))
    }
}
