//! The calibration measures.

use std::collections::BTreeMap;

use calibo::Error;
use calibo_core::calibration::{Curve, Levels, Score, named_measures};
use numpy::PyReadonlyArray1;
use pyo3::{PyResult, Python, pyfunction};

use crate::error::released;

type Measures = (BTreeMap<&'static str, f64>, Vec<(f64, f64)>);

/// Each measure by its name, and the calibration curve.
#[pyfunction]
pub fn measures(py: Python<'_>, columns: [PyReadonlyArray1<f64>; 3], levels: Option<Vec<f64>>) -> PyResult<Measures> {
    let [y, mean, sd] = columns.map(|column| column.as_array().to_vec());
    released(py, || {
        if y.is_empty() || mean.len() != y.len() || sd.len() != y.len() {
            let cause = format!("`y`, `mean` and `sd` have {}, {} and {} values", y.len(), mean.len(), sd.len());
            return Err(Error::input(cause).hint("give each one value for every test point"));
        }
        if let Some(point) =
            (0..y.len()).find(|&point| !(sd[point] > 0.0 && (y[point] + mean[point] + sd[point]).is_finite()))
        {
            return Err(Error::input(format!("the point at index {point} cannot be scored"))
                .hint("every value must be finite, and every SD above zero"));
        }
        let levels = levels.map(Levels::new).transpose()?.unwrap_or_default();
        let score = Score::new(&y, &mean, &sd, &levels)?;
        let curve = Curve::new(&score, &levels);
        Ok((named_measures(&score, &curve).into(), curve.points().to_vec()))
    })
}
