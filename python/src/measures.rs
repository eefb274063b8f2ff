//! The calibration measures.

use std::collections::BTreeMap;

use calibo::Error;
use calibo_core::calibration::{Curve, Levels, Score, named_measures};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::{arrays::from_numpy, error::released};

type Measures = (BTreeMap<&'static str, f64>, Vec<(f64, f64)>);

/// The true values, with a mean and an SD for each or with a function from levels to their quantiles.
#[derive(FromPyObject)]
pub enum Columns<'py> {
    Gaussian([PyReadonlyArray1<'py, f64>; 3]),
    Shaped(PyReadonlyArray1<'py, f64>, Bound<'py, PyAny>),
}

/// Each measure by its name, and the calibration curve.
#[pyfunction]
pub fn measures(py: Python<'_>, columns: Columns<'_>, levels: Option<Vec<f64>>) -> PyResult<Measures> {
    let levels = released(py, || Ok(levels.map(Levels::new).transpose()?.unwrap_or_default()))?;
    let score = match columns {
        Columns::Gaussian(columns) => {
            let [y, mean, sd] = columns.map(|column| column.as_array().to_vec());
            released(py, || of_gaussians(&y, &mean, &sd, &levels))?
        }
        Columns::Shaped(y, function) => {
            let quantiles: PyReadonlyArray2<f64> = function.call1((levels.with_shape(),))?.extract()?;
            let (y, quantiles) = (y.as_array().to_vec(), from_numpy(&quantiles));
            released(py, || Score::of_quantiles(&y, quantiles.view(), &levels))?
        }
    };
    let curve = Curve::new(&score, &levels);
    Ok((named_measures(&score, &curve).into(), curve.points().to_vec()))
}

fn of_gaussians(y: &[f64], mean: &[f64], sd: &[f64], levels: &Levels) -> calibo::Result<Score> {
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
    Score::new(y, mean, sd, levels)
}
