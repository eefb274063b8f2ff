//! A user's own surrogate or acquisition, as a Python object that `python/calibo/_own.py` has wrapped.

use std::sync::{Arc, Mutex, PoisonError};

use calibo::{
    Error, Result,
    acquisition::{Acquisition, AcquisitionContext},
    numeric::{Points, Rng},
    problem::Observations,
    surrogate::{Conventions, Draw, FitSeeds, Posterior, Prediction, Predictive, Spread, Surrogate},
};
use ndarray::Array2;
use numpy::PyArray1;
use pyo3::{Py, PyAny, PyErr, PyResult, Python, types::PyAnyMethods};
use rand::RngExt;

use crate::arrays::{from_numpy, to_numpy};

/// The exception that a user's code has raised, while calibo's own error makes its way up.
#[derive(Clone, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    pub fn take(&self) -> Option<PyErr> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn call<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
        Python::attach(call).map_err(|exception| {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(exception);
            Error::failure("a Python function has raised an exception")
        })
    }
}

pub struct Own(pub Py<PyAny>, pub Raised);

impl Surrogate for Own {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let (model, has_quantiles) = self.1.call(|py| {
            let noise = data.noise_variances().map(|variances| PyArray1::from_slice(py, variances));
            let (x, y) = (to_numpy(py, data.x().rows()), PyArray1::from_slice(py, data.y()));
            self.0.call1(py, (x, y, seeds.step.rng().random::<u32>(), noise))?.extract(py)
        })?;
        Ok(Box::new(Fitted(Self(model, self.1.clone()), has_quantiles)))
    }

    fn conventions(&self) -> Conventions {
        Conventions::new(Spread::Plain, Draw::Independent)
    }
}

/// A fitted model of the user's, and whether it gives quantiles.
struct Fitted(Own, bool);

impl Posterior for Fitted {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let Own(model, raised) = &self.0;
        let call = |py: Python| model.call_method1(py, "predict", (to_numpy(py, points.rows()),))?.extract(py);
        match raised.call::<Option<[Vec<f64>; 3]>>(call)? {
            Some([mean, sd, latent_sd]) => Ok(Prediction::new(mean, sd).with_latent_sd(latent_sd)),
            None => Ok(Predictive::moments(&Predictive::at(self, points)?)),
        }
    }

    fn is_gaussian(&self) -> bool {
        !self.1
    }

    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        let Self(Own(model, raised), true) = self else { return Ok(self.predict(points)?.quantiles(levels)) };
        raised.call(|py| {
            let given = (to_numpy(py, points.rows()), PyArray1::from_slice(py, levels));
            Ok(from_numpy(&model.bind(py).call_method1("quantiles", given)?.extract()?))
        })
    }
}

impl Acquisition for Own {
    fn scores(&self, context: &AcquisitionContext, rng: &mut Rng) -> Result<Vec<f64>> {
        let (mean, sd): (Vec<f64>, Vec<f64>) = context.beliefs(None)?.unzip();
        self.1.call(|py| {
            let [mean, sd] = [mean, sd].map(|column| PyArray1::from_vec(py, column));
            let x = to_numpy(py, context.candidates.rows());
            let history = context.history.map(|own| (to_numpy(py, own.x().rows()), PyArray1::from_slice(py, own.y())));
            self.0.call1(py, (mean, sd, x, context.best, context.step, rng.random::<u32>(), history))?.extract(py)
        })
    }
}
