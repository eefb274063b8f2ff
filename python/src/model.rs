//! A fitted surrogate.

use calibo::{
    Error,
    numeric::{Points, Seed},
    problem::Observations,
    surrogate::{FitSeeds, Posterior, surrogates},
};
use calibo_core::{problem::Scale, protocol::Protocol};
use ndarray::Array2;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::{Bound, PyResult, Python, pyclass, pymethods};

use crate::{
    arrays::from_numpy,
    error::{interruptible, released},
};

/// The surrogate sees the inputs and the objective standardised, as in the paper.
#[pyclass(frozen)]
pub struct Model {
    posterior: Box<dyn Posterior>,
    inputs: Vec<Scale>,
    objective: Scale,
}

fn standardised(mut x: Array2<f64>, scales: &[Scale]) -> Array2<f64> {
    x.columns_mut().into_iter().zip(scales).for_each(|(mut column, scale)| column.mapv_inplace(|x| scale.apply(x)));
    x
}

#[pymethods]
impl Model {
    #[new]
    fn fit(
        py: Python<'_>,
        choice: String,
        x: PyReadonlyArray2<f64>,
        y: PyReadonlyArray1<f64>,
        seed: u64,
        protocol: String,
    ) -> PyResult<Self> {
        let (x, y) = (from_numpy(&x), y.as_array().to_vec());
        interruptible(py, move || {
            let choice = serde_json::from_str(&choice)
                .map_err(|cause| Error::input(format!("cannot read the settings: {cause}")))?;
            let surrogate = surrogates().select(&protocol.parse::<Protocol>()?.surrogate(choice))?.component;
            let data = Observations::new(x, y)?;
            let inputs: Vec<Scale> = (0..data.x().dim()).map(|input| Scale::of(data.x().column(input))).collect();
            let objective = Scale::of(data.y());
            let data = objective.observe(standardised(data.x().rows().to_owned(), &inputs), &data)?;
            let posterior = surrogate.fit(&data, FitSeeds::new(Seed::of([seed]), 0))?;
            Ok(Self { posterior, inputs, objective })
        })
    }

    /// The mean and the SD of an observation at each row.
    fn predict<'py>(&self, py: Python<'py>, x: PyReadonlyArray2<f64>) -> PyResult<[Bound<'py, PyArray1<f64>>; 2]> {
        let x = from_numpy(&x);
        let prediction = released(py, || self.posterior.predict(&Points::new(standardised(x, &self.inputs))))?;
        Ok([
            PyArray1::from_iter(py, prediction.mean.iter().map(|&mean| self.objective.undo(mean))),
            PyArray1::from_iter(py, prediction.sd.iter().map(|sd| self.objective.sd * sd)),
        ])
    }
}
