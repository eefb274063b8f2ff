//! Matrices to and from NumPy. Cargo may give the crate `numpy` another version of `ndarray` than calibo's, so they pass
//! as plain numbers.

use ndarray::{Array2, ArrayView2};
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::{Bound, Python};

pub fn from_numpy(matrix: &PyReadonlyArray2<f64>) -> Array2<f64> {
    let matrix = matrix.as_array();
    Array2::from_shape_fn(matrix.dim(), |place| matrix[place])
}

pub fn to_numpy<'py>(py: Python<'py>, matrix: ArrayView2<f64>) -> Bound<'py, PyArray2<f64>> {
    PyArray2::from_owned_array(py, numpy::ndarray::Array2::from_shape_fn(matrix.dim(), |place| matrix[place]))
}
