//! A set of points. It caches the memory layouts that the SIMD kernels read at every step.

use std::sync::OnceLock;

use calibo_base::{Error, Result};
use ndarray::{Array2, ArrayView2, Axis};

use super::ranks::Ranked;

/// Points in a space of one or more inputs.
#[derive(Debug, Clone)]
pub struct Points {
    rows: Array2<f64>,
    columns: OnceLock<Vec<f64>>,
    doubles: OnceLock<Vec<[f64; 8]>>,
    singles: OnceLock<Vec<[f32; 16]>>,
    ranked: OnceLock<Vec<Ranked>>,
}

impl Points {
    /// One point per row.
    pub fn new(rows: Array2<f64>) -> Self {
        Self {
            rows,
            columns: OnceLock::new(),
            doubles: OnceLock::new(),
            singles: OnceLock::new(),
            ranked: OnceLock::new(),
        }
    }

    /// One point per row.
    pub fn rows(&self) -> ArrayView2<'_, f64> {
        self.rows.view()
    }

    /// How many points there are.
    pub fn count(&self) -> usize {
        self.rows.nrows()
    }

    /// How many inputs each has.
    pub fn dim(&self) -> usize {
        self.rows.ncols()
    }

    /// Refuses points that a model fitted on `dim` inputs cannot predict.
    pub(crate) fn check_dim(&self, dim: usize) -> Result<()> {
        if self.dim() == dim {
            return Ok(());
        }
        Err(Error::input(format!("the model was fitted on {dim} inputs, but these points have {}", self.dim())))
    }

    /// One input of every point.
    pub fn column(&self, input: usize) -> &[f64] {
        let columns = self.columns.get_or_init(|| self.rows.t().iter().copied().collect());
        &columns[input * self.count()..][..self.count()]
    }

    /// The points in blocks of eight, with one vector per input in each block. The last block is padded with zeros.
    pub(crate) fn doubles(&self) -> &[[f64; 8]] {
        self.doubles.get_or_init(|| self.blocks(|x| x))
    }

    /// Like `doubles`, but in blocks of sixteen points and in single precision.
    pub(crate) fn singles(&self) -> &[[f32; 16]] {
        self.singles.get_or_init(|| self.blocks(|x| x as f32))
    }

    /// The points in sections, each with its points' ranks in every input.
    pub(crate) fn ranked(&self) -> &[Ranked] {
        self.ranked.get_or_init(|| self.rows.axis_chunks_iter(Axis(0), Ranked::MOST_POINTS).map(Ranked::new).collect())
    }

    fn blocks<T: Copy, const LANES: usize>(&self, convert: impl Fn(f64) -> T) -> Vec<[T; LANES]> {
        let mut blocks = vec![[convert(0.0); LANES]; self.count().div_ceil(LANES) * self.dim()];
        for (point, row) in self.rows.outer_iter().enumerate() {
            let block = &mut blocks[point / LANES * self.dim()..];
            block.iter_mut().zip(row).for_each(|(lanes, &x)| lanes[point % LANES] = convert(x));
        }
        blocks
    }
}
