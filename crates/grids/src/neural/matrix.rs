//! Floats that start on a cache line, since a vector that straddles two takes twice as long to load.

use std::ops::{Deref, DerefMut, Range};

use super::vector::{LANES, Lanes};

#[derive(Default)]
pub struct Aligned {
    cells: Vec<f32>,
    start: usize,
}

impl Aligned {
    pub fn zeros(vectors: usize) -> Self {
        let mut cells = vec![0.0; (vectors + 1) * LANES];
        let start = cells.as_ptr().addr().wrapping_neg() % size_of::<Lanes>() / size_of::<f32>();
        cells.truncate(start + vectors * LANES);
        Self { cells, start }
    }
}

impl Deref for Aligned {
    type Target = [Lanes];

    #[inline(always)]
    fn deref(&self) -> &[Lanes] {
        self.cells[self.start..].as_chunks().0
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Lanes] {
        self.cells[self.start..].as_chunks_mut().0
    }
}

/// Rows of floats, each padded with zeros to whole vectors.
#[derive(Default)]
pub struct Matrix {
    pub rows: usize,
    /// The vectors in a row.
    pub width: usize,
    vectors: Aligned,
}

impl Matrix {
    /// The cells may hold stale values afterwards, so the caller must write them all.
    pub fn resize(&mut self, rows: usize, columns: usize) {
        (self.rows, self.width) = (rows, columns.div_ceil(LANES));
        if self.vectors.len() < rows * self.width {
            self.vectors = Aligned::zeros(rows * self.width);
        }
    }

    #[inline(always)]
    pub fn block(&self, rows: Range<usize>) -> &[Lanes] {
        &self.vectors[rows.start * self.width..][..(rows.end - rows.start) * self.width]
    }

    #[inline(always)]
    pub fn block_mut(&mut self, rows: Range<usize>) -> &mut [Lanes] {
        &mut self.vectors[rows.start * self.width..][..(rows.end - rows.start) * self.width]
    }

    #[inline(always)]
    pub fn vectors(&self, row: usize) -> &[Lanes] {
        self.block(row..row + 1)
    }

    #[inline(always)]
    pub fn vectors_mut(&mut self, row: usize) -> &mut [Lanes] {
        self.block_mut(row..row + 1)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        self.vectors(row).as_flattened()
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        self.vectors_mut(row).as_flattened_mut()
    }

    #[inline(always)]
    pub fn all(&self) -> &[f32] {
        self.block(0..self.rows).as_flattened()
    }

    #[inline(always)]
    pub fn all_mut(&mut self) -> &mut [f32] {
        self.block_mut(0..self.rows).as_flattened_mut()
    }
}
