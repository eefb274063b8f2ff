//! The inverse Cholesky factor of a covariance matrix. The result has the same bits at every vector width.
//!
//! Each step combines earlier rows, with one column in each SIMD lane, so no sum crosses lanes.

use std::ops::Range;

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};

use super::simd::{dot, vectorized};

const CHUNK: usize = 16;

/// A square matrix whose rows are padded with zeros to whole chunks.
#[derive(Debug, Clone)]
struct Square {
    stride: usize,
    cells: Vec<f64>,
}

impl Square {
    fn zeros(n: usize) -> Self {
        let stride = n.next_multiple_of(CHUNK);
        Self { stride, cells: vec![0.0; n * stride] }
    }

    #[inline(always)]
    fn row_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.cells[i * self.stride..][..self.stride]
    }

    /// `Σₖ self[k][column] · other[k][start..start + CHUNK]` over the rows `k`.
    #[inline(always)]
    fn combine<S: Simd>(&self, simd: S, column: usize, other: &Self, start: usize, rows: Range<usize>) -> [f64; CHUNK] {
        // Even and odd rows have sums of their own, to hide the latency of FMA.
        let stride = self.stride;
        let mut sums = [[f64x8::splat(simd, 0.0); 2]; 2];
        let cells = rows.start * stride..rows.end * stride;
        let (mut weights, mut others) = (&self.cells[cells.clone()], &other.cells[cells]);
        'rows: loop {
            for sums in &mut sums {
                let (Some(own), Some(other)) = (weights.split_off(..stride), others.split_off(..stride)) else {
                    break 'rows;
                };
                let weight = f64x8::splat(simd, own[column]);
                let chunk = &other[start..][..CHUNK];
                sums[0] = f64x8::from_slice(simd, &chunk[..8]).mul_add_precise(weight, sums[0]);
                sums[1] = f64x8::from_slice(simd, &chunk[8..]).mul_add_precise(weight, sums[1]);
            }
        }
        let sums = [sums[0][0] + sums[1][0], sums[0][1] + sums[1][1]];
        let mut combined = [0.0; CHUNK];
        sums[0].store_slice(&mut combined[..8]);
        sums[1].store_slice(&mut combined[8..]);
        combined
    }
}

/// L⁻¹, where K = L·Lᵀ.
#[derive(Debug, Clone)]
pub(crate) struct InverseFactor {
    n: usize,
    lower: Square,
}

impl InverseFactor {
    /// Factors K = `triangle` + diag(`diagonal`), where `triangle` lists row i from column i on.
    /// If K is not positive definite, up to 10⁻⁴ of its diagonal is added before giving up.
    pub fn new(triangle: &[f64], diagonal: &[f64]) -> Option<Self> {
        [0.0, 1e-10, 1e-8, 1e-6, 1e-4]
            .into_iter()
            .find_map(|jitter| vectorized!(simd => Self::factor(simd, triangle, diagonal, jitter)))
    }

    #[inline(always)]
    fn factor<S: Simd>(simd: S, mut triangle: &[f64], diagonal: &[f64], jitter: f64) -> Option<Self> {
        let n = diagonal.len();
        let (mut upper, mut lower) = (Square::zeros(n), Square::zeros(n));
        for i in 0..n {
            let (given, rest) = triangle.split_at(n - i);
            triangle = rest;
            let variance = given[0] + diagonal[i];
            upper.row_mut(i)[i..n].copy_from_slice(given);
            upper.row_mut(i)[i] = variance * (1.0 + jitter);
            for start in (i / CHUNK * CHUNK..n).step_by(CHUNK) {
                let earlier = upper.combine(simd, i, &upper, start, 0..i);
                for (cell, earlier) in upper.row_mut(i)[start..][..CHUNK].iter_mut().zip(earlier) {
                    *cell -= earlier;
                }
            }
            let row = upper.row_mut(i);
            if !(row[i] > 1e-13 * variance && row[i].is_finite()) {
                return None;
            }
            let scale = row[i].sqrt().recip();
            row[i / CHUNK * CHUNK..i].fill(0.0);
            for cell in &mut row[i..] {
                *cell *= scale;
            }
            for start in (0..i).step_by(CHUNK) {
                let earlier = upper.combine(simd, i, &lower, start, start..i);
                for (cell, earlier) in lower.row_mut(i)[start..][..CHUNK].iter_mut().zip(earlier) {
                    *cell = -scale * earlier;
                }
            }
            lower.row_mut(i)[i] = scale;
        }
        Some(Self { n, lower })
    }

    /// Row i of L⁻¹, up to the diagonal.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.lower.cells[i * self.lower.stride..][..=i]
    }

    /// ln det K.
    pub fn ln_determinant(&self) -> f64 {
        -2.0 * (0..self.n).map(|i| libm::log(self.row(i)[i])).sum::<f64>()
    }

    /// K⁻¹·b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut solution = vec![0.0; self.n];
        vectorized!(_simd => for i in 0..self.n {
            let weight = dot(self.row(i), b);
            for (x, entry) in solution.iter_mut().zip(self.row(i)) {
                *x = entry.mul_add(weight, *x);
            }
        });
        solution
    }

    /// The upper triangle of K⁻¹, in the layout that `new` takes.
    pub fn inverse(&self) -> Vec<f64> {
        let n = self.n;
        let mut triangle = Vec::with_capacity(n * (n + 1) / 2);
        let mut row = vec![0.0; self.lower.stride];
        vectorized!(simd => for i in 0..n {
            for start in (i / CHUNK * CHUNK..n).step_by(CHUNK) {
                let sums = self.lower.combine(simd, i, &self.lower, start, i.max(start)..n);
                row[start..][..CHUNK].copy_from_slice(&sums);
            }
            triangle.extend_from_slice(&row[i..n]);
        });
        triangle
    }
}

/// The rows of L, each up to its diagonal, for a small covariance. A direction without variance gets a column of zeros.
pub(crate) fn semidefinite_factor(size: usize, covariance: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
    let mut rows: Vec<Vec<f64>> = Vec::with_capacity(size);
    for i in 0..size {
        let mut row: Vec<f64> = Vec::with_capacity(i + 1);
        for (j, earlier) in rows.iter().enumerate() {
            let rest = covariance(i, j) - row.iter().zip(earlier).map(|(a, b)| a * b).sum::<f64>();
            row.push(if earlier[j] > 0.0 { rest / earlier[j] } else { 0.0 });
        }
        let variance = covariance(i, i);
        let rest = variance - row.iter().map(|entry| entry * entry).sum::<f64>();
        row.push(if rest > 1e-6 * variance.abs() { rest.sqrt() } else { 0.0 });
        rows.push(row);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::InverseFactor;

    /// The matrix ρ^|i−j| has a tridiagonal inverse and the determinant (1 − ρ²)ⁿ⁻¹.
    #[test]
    fn inverts_an_autoregressive_covariance() {
        let rho: f64 = 0.6;
        for n in [2, 15, 16, 17, 50] {
            let pairs = || (0..n).flat_map(|i| (i..n).map(move |j| (i, j)));
            let triangle: Vec<f64> = pairs().map(|(i, j)| rho.powi((j - i) as i32)).collect();
            let factor = InverseFactor::new(&triangle, &vec![0.0; n]).unwrap();
            let scale = 1.0 - rho * rho;
            assert!((factor.ln_determinant() - (n - 1) as f64 * scale.ln()).abs() < 1e-12);
            for ((i, j), entry) in pairs().zip(factor.inverse()) {
                let exact = match j - i {
                    0 if i == 0 || i == n - 1 => 1.0,
                    0 => 1.0 + rho * rho,
                    1 => -rho,
                    _ => 0.0,
                };
                assert!((entry - exact / scale).abs() < 1e-12, "{n} {i} {j}");
            }
            let first_unit = factor.solve(&triangle[..n]);
            assert!((first_unit[0] - 1.0).abs() < 1e-12 && first_unit[1..].iter().all(|x| x.abs() < 1e-12));
        }
    }

    #[test]
    fn jitter_mends_a_singular_matrix_but_not_an_indefinite_one() {
        assert!(InverseFactor::new(&[1.0, 1.0, 1.0], &[0.0, 0.0]).is_some());
        assert!(InverseFactor::new(&[1.0, 2.0, 1.0], &[0.0, 0.0]).is_none());
    }
}
