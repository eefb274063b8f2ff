//! The optimiser.

use std::sync::{Arc, Mutex, PoisonError};

use calibo::{
    Error, Result,
    problem::{Point, Requirement},
    search::{self, FittedModel},
};
use numpy::PyArray2;
use pyo3::{Bound, FromPyObject, PyResult, Python, pyclass, pyfunction, pymethods};

use crate::{
    arrays::to_numpy,
    error::{interruptible, released},
    own::Raised,
    settings::{Cells, Settings, point},
};

/// A point, by its row in a table of candidates or by its inputs.
#[derive(FromPyObject)]
enum At {
    Row(usize),
    Cells(Cells),
}

impl From<At> for Point {
    fn from(at: At) -> Self {
        match at {
            At::Row(row) => Self::at(row),
            At::Cells(cells) => point(cells),
        }
    }
}

type Found = (Option<usize>, Cells);

fn found(point: &Point) -> Found {
    (point.index(), point.values().map(|(input, text)| (input.to_owned(), text.to_owned())).collect())
}

fn points(all: Vec<At>) -> Vec<Point> {
    all.into_iter().map(Point::from).collect()
}

/// The inputs or the outcome that a condition names.
#[pyfunction]
pub fn names_in(py: Python<'_>, condition: &str) -> PyResult<Vec<String>> {
    released(py, || Ok(condition.parse::<Requirement>()?.names().map(str::to_owned).collect()))
}

#[pyclass(frozen)]
pub struct Optimizer(Arc<Mutex<search::Optimizer>>, Raised);

impl Optimizer {
    fn quickly<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut search::Optimizer) -> Result<T> + Send,
    ) -> PyResult<T> {
        released(py, || work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn fitting<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut search::Optimizer) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let optimizer = self.0.clone();
        interruptible(py, move || work(&mut optimizer.lock().unwrap_or_else(PoisonError::into_inner)))
            .map_err(|error| self.1.take().unwrap_or(error))
    }

    fn with_model<T: Send + 'static>(
        &self,
        py: Python<'_>,
        outcome: String,
        work: impl FnOnce(&FittedModel) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let too_early =
            Error::input(format!("there is no model of `{outcome}` yet")).hint("tell it two results that differ");
        self.fitting(py, move |optimizer| work(&optimizer.model(&outcome)?.ok_or(too_early)?))
    }
}

#[pymethods]
impl Optimizer {
    #[new]
    fn new(py: Python<'_>, settings: Settings) -> PyResult<Self> {
        let raised = Raised::default();
        released(py, || Ok(Self(Arc::new(Mutex::new(settings.optimizer(&raised)?)), raised)))
    }

    fn ask(&self, py: Python<'_>, count: usize) -> PyResult<Vec<Found>> {
        self.fitting(py, move |optimizer| Ok(optimizer.ask(count)?.iter().map(found).collect()))
    }

    fn tell(&self, py: Python<'_>, at: At, results: Vec<(String, f64)>) -> PyResult<()> {
        self.quickly(py, |optimizer| optimizer.tell_outcomes(&at.into(), results))
    }

    fn report(&self, py: Python<'_>, at: At, values: Vec<(u64, f64)>) -> PyResult<()> {
        self.quickly(py, |optimizer| optimizer.report(&at.into(), values))
    }

    fn stop(&self, py: Python<'_>, at: At) -> PyResult<()> {
        self.quickly(py, |optimizer| optimizer.stop(&at.into()))
    }

    fn fail(&self, py: Python<'_>, at: At) -> PyResult<()> {
        self.quickly(py, |optimizer| optimizer.fail(&at.into()))
    }

    fn begin(&self, py: Python<'_>, at: At) -> PyResult<()> {
        self.quickly(py, |optimizer| optimizer.begin(&at.into()))
    }

    fn exclude(&self, py: Python<'_>, at: At) -> PyResult<()> {
        self.quickly(py, |optimizer| optimizer.exclude(&at.into()))
    }

    fn best(&self, py: Python<'_>) -> PyResult<Vec<(Found, Vec<f64>)>> {
        self.quickly(py, |optimizer| {
            Ok(optimizer.best().into_iter().map(|(at, values)| (found(&at), values)).collect())
        })
    }

    fn recommend(&self, py: Python<'_>) -> PyResult<Option<Found>> {
        self.fitting(py, |optimizer| Ok(optimizer.recommend()?.as_ref().map(found)))
    }

    fn chance_of_improvement(&self, py: Python<'_>, at: Vec<At>) -> PyResult<Option<f64>> {
        self.fitting(py, |optimizer| optimizer.chance_of_improvement(&points(at)))
    }

    fn predict(&self, py: Python<'_>, outcome: String, at: Vec<At>) -> PyResult<[Vec<f64>; 2]> {
        self.with_model(py, outcome, |model| model.predict_at(&points(at)).map(|own| [own.mean, own.sd]))
    }

    fn quantiles<'py>(
        &self,
        py: Python<'py>,
        outcome: String,
        at: Vec<At>,
        levels: Vec<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let quantiles = self.with_model(py, outcome, move |model| model.quantiles_at(&points(at), &levels))?;
        Ok(to_numpy(py, quantiles.view()))
    }

    fn outliers(&self, py: Python<'_>, outcome: String) -> PyResult<Vec<(Found, f64)>> {
        self.with_model(py, outcome, |model| {
            Ok(model.outliers().iter().map(|(at, value)| (found(at), *value)).collect())
        })
    }

    fn importance(&self, py: Python<'_>, outcome: String) -> PyResult<Vec<(String, f64)>> {
        self.with_model(py, outcome, |model| model.importance())
    }

    /// The count, the coverage, R² and the widening.
    fn validation(&self, py: Python<'_>, outcome: String) -> PyResult<Option<(usize, f64, f64, f64)>> {
        self.with_model(py, outcome, |model| {
            Ok(model.validation().map(|own| (own.count, own.coverage, own.r_squared, own.widening)))
        })
    }
}
