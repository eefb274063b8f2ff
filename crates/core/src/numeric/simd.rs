//! Vector instructions chosen at run time, and the tile that every matrix product is made of.
//!
//! Kernels give the same bits at every vector width: their logical lanes are fixed, sums run in a
//! fixed order, and every multiply-add is fused.

use std::{cell::Cell, sync::LazyLock};

use aligned_vec::{AVec, ConstAlign};
use fearless_simd::{Level, Simd, SimdFloat};

/// The widest instructions that the kernels may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Vectors {
    Portable,
    Avx2,
    Widest,
}

/// `CALIBO_VECTORS` narrows the choice for a whole process, so that one machine can check each of its paths.
static CHOSEN: LazyLock<Vectors> = LazyLock::new(|| match std::env::var("CALIBO_VECTORS").as_deref() {
    Ok("portable") => Vectors::Portable,
    Ok("avx2") => Vectors::Avx2,
    _ => Vectors::Widest,
});

thread_local! {
    static VECTORS: Cell<Vectors> = Cell::new(*CHOSEN);
}

impl Vectors {
    /// Runs `work` on this thread with these instructions at most.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let before = VECTORS.replace(self);
        let result = work();
        VECTORS.set(before);
        result
    }
}

/// Runs `work` on this thread with the portable version of every kernel. It is slower, but gives the same results.
pub fn with_portable_kernels<T>(work: impl FnOnce() -> T) -> T {
    Vectors::Portable.run(work)
}

/// The instructions that the kernels use on this thread.
pub fn level() -> Level {
    match VECTORS.get() {
        Vectors::Portable => Level::fallback(),
        #[cfg(target_arch = "x86_64")]
        Vectors::Avx2 => Level::new().as_avx2().map_or(Level::fallback(), Level::Avx2),
        _ => Level::new(),
    }
}

/// Compiles `$kernel` for AVX-512, AVX2 with FMA, NEON and plain code, and runs the best that the
/// processor has. Whatever it calls in a hot loop must be `#[inline(always)]`. The SSE levels are
/// left out: without FMA they are no faster than plain code.
macro_rules! vectorized {
    ($simd:ident => $kernel:expr) => {
        match $crate::numeric::simd::level() {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            _ => {
                let $simd = fearless_simd::Fallback::new();
                $kernel
            }
        }
    };
}
pub(crate) use vectorized;

/// Numbers that start on a cache line, so that no vector of them straddles two.
pub(crate) type Aligned<T> = AVec<T, ConstAlign<64>>;

pub(crate) fn aligned<T: Copy>(value: T, len: usize) -> Aligned<T> {
    Aligned::from_iter(64, std::iter::repeat_n(value, len))
}

/// Whether one register holds a whole logical vector of 512 bits. There is then room for wider tiles. The width of a
/// tile changes no sum.
pub const fn is_wide<S: Simd>() -> bool {
    size_of::<S::f32s>() == 64
}

/// `a · b + c`, rounded once. Plain code imitates that with loops, which take the compiler minutes once they are inlined
/// all over a large kernel. So there it is a call.
#[inline(always)]
pub(crate) fn fused<S: Simd, V: SimdFloat<S>>(a: V, b: V, c: V) -> V {
    #[inline(never)]
    fn called<S: Simd, V: SimdFloat<S>>(a: V, b: V, c: V) -> V {
        a.mul_add_precise(b, c)
    }
    if const { cfg!(target_arch = "x86_64") && size_of::<S::f32s>() == 16 } {
        called(a, b, c)
    } else {
        a.mul_add_precise(b, c)
    }
}

/// The usual height of a tile. Five 512-bit sums fill ten AVX2 registers, enough to hide the latency of FMA.
pub(crate) const PANEL: usize = 5;

/// The running sums of a matrix product, held in registers: `ROWS` rows of `WIDTH` vectors.
#[derive(Clone, Copy)]
pub(crate) struct Tile<V, const ROWS: usize, const WIDTH: usize>(pub [[V; WIDTH]; ROWS]);

impl<V, const ROWS: usize, const WIDTH: usize> Tile<V, ROWS, WIDTH> {
    /// A tile whose rows each start from one number.
    #[inline(always)]
    pub fn starting<S: Simd>(simd: S, starts: [V::Element; ROWS]) -> Self
    where
        V: SimdFloat<S>,
    {
        Self(each!(row in ROWS => [V::splat(simd, starts[row]); WIDTH]))
    }

    /// Adds `weights[row]` times `vectors` to each row.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, weights: &[V::Element; ROWS], vectors: [V; WIDTH])
    where
        V: SimdFloat<S>,
    {
        for (sums, &weight) in self.0.iter_mut().zip(weights) {
            let weight = V::splat(simd, weight);
            for column in 0..WIDTH {
                sums[column] = fused(vectors[column], weight, sums[column]);
            }
        }
    }

    /// Adds each set of weights times its vectors, in order.
    #[inline(always)]
    pub fn add_all<S: Simd>(&mut self, simd: S, weights: &[[V::Element; ROWS]], vectors: &[[V; WIDTH]])
    where
        V: SimdFloat<S>,
    {
        for (weights, &vectors) in weights.iter().zip(vectors) {
            self.add(simd, weights, vectors);
        }
    }
}

/// An array of `$item` for each index. Unlike `std::array::from_fn` it calls no closure, so it is always compiled for
/// the instructions of the code around it.
macro_rules! each {
    ($index:ident in $len:expr => $item:expr) => {{
        let $index = 0;
        let mut items = [$item; $len];
        #[allow(clippy::needless_range_loop)]
        for $index in 1..$len {
            items[$index] = $item;
        }
        items
    }};
}
pub(crate) use each;

/// A dot product over 16 interleaved partial sums.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<16>(), b[..a.len()].as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..16 {
            sums[lane] = a[lane].mul_add(b[lane], sums[lane]);
        }
    }
    let mut total = 0.0;
    for lane in 0..4 {
        total += (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12]);
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        total = a.mul_add(*b, total);
    }
    total
}

/// A sum over 16 interleaved partial sums.
#[inline(always)]
pub(crate) fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for chunk in chunks {
        for lane in 0..16 {
            sums[lane] += chunk[lane];
        }
    }
    sums.iter().chain(rest).sum()
}
