//! The test functions.

use calibo::{Error, problem::SyntheticProblem};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::{Bound, PyResult, Python, pyclass, pyfunction, pymethods};

use crate::{arrays::from_numpy, error::released};

/// Each function's name, with the least and the most inputs that it can have.
#[pyfunction]
pub fn problems() -> Vec<(&'static str, usize, usize)> {
    SyntheticProblem::all().map(|(name, dims)| (name, *dims.start(), *dims.end())).collect()
}

#[pyclass(frozen)]
pub struct Problem(SyntheticProblem);

#[pymethods]
impl Problem {
    #[new]
    fn new(py: Python<'_>, name: &str, dim: usize) -> PyResult<Self> {
        released(py, || SyntheticProblem::new(name, dim).map(Self))
    }

    fn bounds(&self) -> Vec<(f64, f64)> {
        self.0.bounds()
    }

    fn values<'py>(&self, py: Python<'py>, x: PyReadonlyArray2<f64>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let x = from_numpy(&x);
        let values = released(py, || match self.0.bounds().len() {
            dim if dim == x.ncols() => Ok(x.outer_iter().map(|point| self.0.value(&point.to_vec())).collect()),
            dim => Err(Error::input(format!("the problem has {dim} inputs, but these points have {}", x.ncols()))),
        })?;
        Ok(PyArray1::from_vec(py, values))
    }
}
