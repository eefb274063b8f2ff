//! Dense linear algebra for the statistics: faer, or the system's LAPACK with the `lapack` feature.

use ndarray::Array2;

/// R of the QR decomposition, without pivoting, of a matrix with at least as many rows as columns.
#[cfg(not(feature = "lapack"))]
pub(crate) fn upper_factor(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    let (rows, columns) = matrix.dim();
    let qr = faer::Mat::from_fn(rows, columns, |i, j| matrix[[i, j]]).qr();
    Some(Array2::from_shape_fn((columns, columns), |(i, j)| qr.thin_R()[(i, j)]))
}

/// R of the QR decomposition, without pivoting, of a matrix with at least as many rows as columns.
#[cfg(feature = "lapack")]
pub(crate) fn upper_factor(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    ndarray_linalg::QR::qr(matrix).ok().map(|(_, r)| r)
}

/// The inverse of the leading `size` rows and columns of an upper triangular matrix.
pub(crate) fn invert_upper(upper: &Array2<f64>, size: usize) -> Array2<f64> {
    let mut inverse = Array2::zeros((size, size));
    for j in 0..size {
        for i in (0..=j).rev() {
            let known: f64 = (i + 1..=j).map(|k| upper[[i, k]] * inverse[[k, j]]).sum();
            inverse[[i, j]] = (f64::from(i == j) - known) / upper[[i, i]];
        }
    }
    inverse
}
