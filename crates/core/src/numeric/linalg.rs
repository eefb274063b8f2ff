//! Dense linear algebra for the statistics: `linfa-linalg`, or the system's LAPACK with the `lapack` feature.

use ndarray::Array2;

/// R of the QR decomposition, without pivoting, of a matrix with at least as many rows as columns. It is fastest on
/// a matrix that is stored column by column.
pub(crate) fn upper_factor(matrix: Array2<f64>) -> Option<Array2<f64>> {
    #[cfg(not(feature = "lapack"))]
    return Some(linfa_linalg::qr::QRInto::qr_into(matrix).ok()?.into_r());
    #[cfg(feature = "lapack")]
    return Some(ndarray_linalg::QRInto::qr_into(matrix).ok()?.1);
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
