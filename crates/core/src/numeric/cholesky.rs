//! The inverse Cholesky factor of a covariance matrix. The result has the same bits at every vector width.
//!
//! Each step combines earlier rows, with one column in each SIMD lane, so no sum crosses lanes.

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};

use super::simd::{Aligned, Tile, aligned, each, is_wide, vectorized};

/// How many rows are worked out at once.
const BAND: usize = 4;

/// L⁻¹, where K = L·Lᵀ.
#[derive(Debug, Clone)]
pub(crate) struct InverseFactor {
    n: usize,
    /// The number of rows, padded to whole bands with rows of the identity.
    height: usize,
    /// The matrix in an even number of strips, each eight columns wide, so that a pass down a strip is contiguous.
    cells: Aligned<[f64; 8]>,
}

impl InverseFactor {
    /// Factors K = `triangle` + diag(`diagonal`), where `triangle` lists row i from column i on.
    /// If K is not positive definite, up to 10⁻⁴ of its diagonal is added before giving up.
    pub fn new(triangle: &[f64], diagonal: &[f64]) -> Option<Self> {
        [0.0, 1e-10, 1e-8, 1e-6, 1e-4].into_iter().find_map(|jitter| {
            vectorized!(simd => {
                let mut matrix = Self::upper_triangle(triangle, diagonal, jitter);
                matrix.factor(simd).map(|()| matrix)
            })
        })
    }

    #[inline(always)]
    fn upper_triangle(mut triangle: &[f64], diagonal: &[f64], jitter: f64) -> Self {
        let n = diagonal.len();
        let height = n.next_multiple_of(BAND);
        let mut cells = aligned([0.0; 8], height * 2 * n.div_ceil(16));
        let mut row = vec![[0.0; 8]; n.div_ceil(8)];
        for (i, added) in diagonal.iter().enumerate() {
            let (given, rest) = triangle.split_at(n - i);
            triangle = rest;
            let flat = row.as_flattened_mut();
            flat[i..n].copy_from_slice(given);
            flat[i.saturating_sub(1)] = 0.0;
            flat[i] = (given[0] + added) * (1.0 + jitter);
            for strip in i / 8..row.len() {
                cells[strip * height + i] = row[strip];
            }
        }
        for i in n..height {
            cells[i / 8 * height + i][i % 8] = 1.0;
        }
        Self { n, height, cells }
    }

    /// Turns K into L⁻¹ in place, a band of rows at a time. A finished row holds its row of L⁻¹ up to the diagonal,
    /// and beyond it the entries of Lᵀ that later rows still need. Those are zeroed once they have served.
    #[inline(always)]
    fn factor<S: Simd>(&mut self, simd: S) -> Option<()> {
        let height = self.height;
        let mut weights = vec![[0.0; BAND]; height];
        for first in (0..height).step_by(BAND) {
            let strip = &mut self.cells[first / 8 * height..][..first + BAND];
            let half = first / BAND % 2;
            let (earlier, own) = strip.split_at_mut(first);
            let mut block = each!(row in BAND => own[row].as_chunks::<BAND>().0[half]);
            let variances = each!(row in BAND => block[row][row]);
            for (weights, cells) in weights.iter_mut().zip(earlier) {
                let column = std::mem::take(&mut cells.as_chunks_mut::<BAND>().0[half]);
                *weights = each!(row in BAND => -column[row]);
                for row in 0..BAND {
                    block[row] = each!(other in BAND => column[other].mul_add(weights[row], block[row][other]));
                }
            }
            for (row, cells) in own.iter_mut().enumerate() {
                cells.as_chunks_mut::<BAND>().0[half] = each!(other in BAND => f64::from(other == row));
            }
            let band = Band { first, weights: &weights[..first], steps: substitution_steps(block, variances)? };
            if const { is_wide::<S>() } { self.finish::<S, 2>(simd, band) } else { self.finish::<S, 1>(simd, band) }
        }
        Some(())
    }

    /// Takes the earlier rows out of a band, and then each of its own rows out of those below it.
    #[inline(always)]
    fn finish<S: Simd, const WIDTH: usize>(&mut self, simd: S, Band { first, weights, steps }: Band) {
        let height = self.height;
        for (index, strips) in self.cells.chunks_exact_mut(WIDTH * height).enumerate() {
            let column = 8 * WIDTH * index;
            if column >= height {
                break;
            }
            // To the left of the band's diagonal, the rows above `column` hold zeros.
            let top = if column + 8 * WIDTH <= first + BAND { column.min(first) } else { 0 };
            let own =
                each!(row in BAND => each!(i in WIDTH => f64x8::load_array(simd, strips[i * height + first + row])));
            let mut tile = Tile(own);
            let weights = &weights[top..];
            let earlier = each!(i in WIDTH => &strips[i * height + top..][..weights.len()]);
            for (k, weights) in weights.iter().enumerate() {
                tile.add(simd, weights, each!(i in WIDTH => f64x8::load_array(simd, earlier[i][k])));
            }
            let Tile(mut rows) = tile;
            for row in 0..BAND {
                for i in 0..WIDTH {
                    let finished = rows[row][i] * steps[row][row];
                    strips[i * height + first + row] = *finished;
                    for later in row + 1..BAND {
                        rows[later][i] = finished.mul_add_precise(-steps[row][later], rows[later][i]);
                    }
                }
            }
        }
    }

    /// The entry of L⁻¹ in this row and column.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.cells[column / 8 * self.height + row][column % 8]
    }

    /// Each strip's first column, and its rows from that one on. The rows above are zero.
    #[inline(always)]
    fn strips(&self) -> impl Iterator<Item = (usize, &[[f64; 8]])> {
        (0..self.n).step_by(8).map(|first| (first, &self.cells[first / 8 * self.height..][first..self.n]))
    }

    /// ln det K.
    pub fn ln_determinant(&self) -> f64 {
        // A product of two square roots neither overflows nor underflows, and needs half the logarithms.
        let pairs = (0..self.height).step_by(2).map(|i| libm::log(self.at(i, i) * self.at(i + 1, i + 1)));
        -2.0 * pairs.sum::<f64>()
    }

    /// K⁻¹·b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut solution = b[..self.n].to_vec();
        solution.resize(self.n.next_multiple_of(8), 0.0);
        let mut partial_sums = vec![[0.0; 8]; self.n];
        vectorized!(simd => {
            for ((first, rows), &b) in self.strips().zip(solution.as_chunks::<8>().0) {
                for (sums, &row) in partial_sums[first..].iter_mut().zip(rows) {
                    let row = f64x8::load_array(simd, row);
                    *sums = *row.mul_add_precise(f64x8::load_array(simd, b), f64x8::load_array(simd, *sums));
                }
            }
            let whitened: Vec<f64> = partial_sums.iter().map(|sums| sums.iter().sum()).collect();
            for ((first, rows), solution) in self.strips().zip(solution.as_chunks_mut::<8>().0) {
                let mut sum = f64x8::splat(simd, 0.0);
                for (&row, &weight) in rows.iter().zip(&whitened[first..]) {
                    sum = f64x8::load_array(simd, row).mul_add_precise(weight, sum);
                }
                *solution = *sum;
            }
        });
        solution.truncate(self.n);
        solution
    }

    /// The diagonal of K⁻¹.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let add = |sums: [f64; 8], row: &[f64; 8]| each!(lane in 8 => sums[lane] + row[lane] * row[lane]);
        self.strips().flat_map(|(_, rows)| rows.iter().fold([0.0; 8], add)).take(self.n).collect()
    }

    /// The upper triangle of K⁻¹, in the layout that `new` takes.
    pub fn inverse(&self) -> Vec<f64> {
        vectorized!(simd => self.inverse_with(simd))
    }

    #[inline(always)]
    fn inverse_with<S: Simd>(&self, simd: S) -> Vec<f64> {
        if const { is_wide::<S>() } { self.gram::<S, 2>(simd) } else { self.gram::<S, 1>(simd) }
    }

    /// The upper triangle of L⁻ᵀ·L⁻¹.
    #[inline(always)]
    fn gram<S: Simd, const WIDTH: usize>(&self, simd: S) -> Vec<f64> {
        let Self { n, height, ref cells } = *self;
        let mut triangle = Vec::with_capacity(n * (n + 1) / 2);
        let strips = cells.len() / height.max(1);
        let mut band = vec![[0.0; 8]; BAND * strips];
        for first in (0..n).step_by(BAND) {
            let half = first / BAND % 2;
            for strip in (first / (8 * WIDTH) * WIDTH..n.div_ceil(8)).step_by(WIDTH) {
                let top = first.max(8 * strip);
                let own = &cells[first / 8 * height..][top..n];
                let others = each!(i in WIDTH => &cells[(strip + i) * height + top..][..own.len()]);
                let mut tile = Tile::<f64x8<S>, BAND, WIDTH>::starting(simd, [0.0; BAND]);
                for (k, own) in own.iter().enumerate() {
                    let vectors = each!(i in WIDTH => f64x8::load_array(simd, others[i][k]));
                    tile.add(simd, &own.as_chunks().0[half], vectors);
                }
                for (row, sums) in tile.0.iter().enumerate() {
                    for (i, sum) in sums.iter().enumerate() {
                        band[row * strips + strip + i] = **sum;
                    }
                }
            }
            for (row, cells) in (first..n).zip(band.chunks_exact(strips)) {
                triangle.extend_from_slice(&cells.as_flattened()[row..n]);
            }
        }
        triangle
    }
}

/// What finishes the rows from `first` on.
#[derive(Clone, Copy)]
struct Band<'a> {
    first: usize,
    /// Minus the band's entries of L, by earlier row.
    weights: &'a [[f64; BAND]],
    steps: [[f64; BAND]; BAND],
}

/// Lᵀ of a block on the diagonal, with the reciprocal of each diagonal entry. It is `None` if next to nothing is left
/// of one of the `variances`.
#[inline(always)]
fn substitution_steps(mut block: [[f64; BAND]; BAND], variances: [f64; BAND]) -> Option<[[f64; BAND]; BAND]> {
    for row in 0..BAND {
        let pivot = block[row][row];
        if !(pivot > 1e-13 * variances[row] && pivot.is_finite()) {
            return None;
        }
        let scale = pivot.sqrt().recip();
        let entries = each!(column in BAND => block[row][column] * scale);
        for later in row + 1..BAND {
            block[later] = each!(column in BAND => entries[column].mul_add(-entries[later], block[later][column]));
        }
        block[row] = entries;
        block[row][row] = scale;
    }
    Some(block)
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
        for n in [2, 4, 8, 9, 12, 15, 16, 17, 21, 50] {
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
