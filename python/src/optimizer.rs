//! The optimiser and its space. A point crosses as a list of names and texts.

use std::sync::{Mutex, PoisonError};

use calibo::{
    Error, Result,
    acquisition::{acquisitions, planning::rules},
    numeric::Seed,
    problem::{self, Dimension, Goal, Point},
    search::{self, FittedModel, Method, Objective},
    table::{Table, Values},
};
use pyo3::{FromPyObject, PyResult, Python, pyclass, pymethods};

use crate::{error::released, model::surrogate};

type Cells = Vec<(String, String)>;

fn point(cells: Cells) -> Point {
    cells.into_iter().fold(Point::default(), |point, (input, text)| point.with(&input, text))
}

fn cells(point: &Point) -> Cells {
    point.values().map(|(input, text)| (input.to_owned(), text.to_owned())).collect()
}

#[derive(FromPyObject)]
enum Input {
    /// The bounds, whether the scale is logarithmic, and the step.
    Range(f64, f64, bool, Option<f64>),
    Levels(Vec<String>),
}

#[pyclass(frozen)]
pub struct Space(problem::Space);

impl Space {
    fn limited(space: problem::Space, limits: &[String]) -> Result<Self> {
        let limits = limits.iter().map(|limit| limit.parse()).collect::<Result<Vec<_>>>()?;
        if limits.is_empty() { Ok(space) } else { space.with_limits(limits) }.map(Self)
    }
}

#[pymethods]
impl Space {
    #[staticmethod]
    fn of_ranges(py: Python<'_>, inputs: Vec<(String, Input)>, limits: Vec<String>) -> PyResult<Self> {
        let dimension = |(name, input): (String, Input)| match input {
            Input::Levels(levels) => (name, Dimension::Levels(levels)),
            Input::Range(low, high, is_log, step) => {
                let range = step.into_iter().fold(Dimension::range(low, high), Dimension::step);
                (name, if is_log { range.log() } else { range })
            }
        };
        released(py, || Self::limited(problem::Space::new(inputs.into_iter().map(dimension))?, &limits))
    }

    #[staticmethod]
    fn of_pool(py: Python<'_>, columns: Vec<(String, Vec<String>)>, limits: Vec<String>) -> PyResult<Self> {
        let columns = columns.into_iter().map(|(name, cells)| (name, Values::Texts(cells)));
        released(py, || Self::limited(problem::Space::pool(Table::new(columns)?)?, &limits))
    }

    /// The names in a requirement.
    #[staticmethod]
    fn names_in(py: Python<'_>, requirement: &str) -> PyResult<Vec<String>> {
        released(py, || Ok(requirement.parse::<problem::Requirement>()?.names().map(str::to_owned).collect()))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    /// Each objective's name, its kind of goal, that goal's level, and whether the scale is logarithmic.
    objectives: Vec<(String, String, f64, bool)>,
    requirements: Vec<String>,
    /// As JSON.
    surrogate: Option<String>,
    method: Option<String>,
    start: Option<usize>,
    seed: u64,
}

impl Settings {
    fn optimizer(self, space: problem::Space) -> Result<search::Optimizer> {
        let objective = |(name, kind, level, is_log): (String, String, f64, bool)| {
            let goal = match kind.as_str() {
                "maximize" => Goal::Maximize,
                "minimize" => Goal::Minimize,
                "threshold" => Goal::Threshold(level),
                "target" => Goal::Target(level),
                other => return Err(Error::unknown("direction", other, ["maximize", "minimize"])),
            };
            Ok(if is_log { Objective::new(name, goal).log() } else { Objective::new(name, goal) })
        };
        let objectives = self.objectives.into_iter().map(objective).collect::<Result<Vec<_>>>()?;
        let mut optimizer = search::Optimizer::for_objectives(space, objectives, Seed::of([self.seed]))?;
        for requirement in self.requirements {
            optimizer = optimizer.with_requirement(requirement.parse()?)?;
        }
        if let Some(choice) = self.surrogate {
            optimizer = optimizer.with_surrogate(surrogate(&choice)?);
        }
        if let Some(name) = self.method.filter(|name| name != optimizer.method_name()) {
            optimizer = optimizer.with_method(method(&name)?);
        }
        Ok(self.start.into_iter().fold(optimizer, search::Optimizer::with_start))
    }
}

fn method(name: &str) -> Result<Method> {
    let settings = calibo_ops::own_table::comparison::acquisition_settings(name, true);
    match acquisitions().names().find(|known| *known == name) {
        Some(name) => Ok(Method::Acquisition(name, acquisitions().select(&settings)?.component.into())),
        None => match rules().select(&settings) {
            Ok(rule) => Ok(Method::Rule(rule.component.into())),
            Err(_) => Err(Error::unknown("method", name, acquisitions().names().chain(rules().names()))),
        },
    }
}

#[pyclass(frozen)]
pub struct Optimizer(Mutex<search::Optimizer>);

impl Optimizer {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut search::Optimizer) -> Result<T> + Send,
    ) -> PyResult<T> {
        released(py, || work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn with_model<T: Send>(
        &self,
        py: Python<'_>,
        outcome: &str,
        work: impl FnOnce(&FittedModel) -> Result<T> + Send,
    ) -> PyResult<T> {
        let too_early =
            || Error::input(format!("there is no model of `{outcome}` yet")).hint("tell it two results that differ");
        self.with(py, |optimizer| work(&optimizer.model(outcome)?.ok_or_else(too_early)?))
    }
}

#[pymethods]
impl Optimizer {
    #[new]
    fn new(py: Python<'_>, space: &Space, settings: Settings) -> PyResult<Self> {
        released(py, || settings.optimizer(space.0.clone()).map(Mutex::new).map(Self))
    }

    fn ask(&self, py: Python<'_>, count: usize) -> PyResult<Vec<Cells>> {
        self.with(py, |optimizer| Ok(optimizer.ask(count)?.iter().map(cells).collect()))
    }

    fn tell(&self, py: Python<'_>, at: Cells, results: Vec<(String, f64)>) -> PyResult<()> {
        self.with(py, |optimizer| optimizer.tell_outcomes(&point(at), results))
    }

    fn fail(&self, py: Python<'_>, at: Cells) -> PyResult<()> {
        self.with(py, |optimizer| optimizer.fail(&point(at)))
    }

    fn begin(&self, py: Python<'_>, at: Cells) -> PyResult<()> {
        self.with(py, |optimizer| optimizer.begin(&point(at)))
    }

    fn exclude(&self, py: Python<'_>, at: Cells) -> PyResult<()> {
        self.with(py, |optimizer| optimizer.exclude(&point(at)))
    }

    fn best(&self, py: Python<'_>) -> PyResult<Vec<(Cells, Vec<f64>)>> {
        self.with(py, |optimizer| Ok(optimizer.best().into_iter().map(|(at, values)| (cells(&at), values)).collect()))
    }

    fn recommend(&self, py: Python<'_>) -> PyResult<Option<Cells>> {
        self.with(py, |optimizer| Ok(optimizer.recommend()?.as_ref().map(cells)))
    }

    fn predict(&self, py: Python<'_>, outcome: &str, points: Vec<Cells>) -> PyResult<[Vec<f64>; 2]> {
        let points: Vec<Point> = points.into_iter().map(point).collect();
        self.with_model(py, outcome, |model| {
            model.predict_at(&points).map(|prediction| [prediction.mean, prediction.sd])
        })
    }

    fn importance(&self, py: Python<'_>, outcome: &str) -> PyResult<Vec<(String, f64)>> {
        self.with_model(py, outcome, |model| model.importance())
    }

    /// The count, the coverage, R² and the widening.
    fn validation(&self, py: Python<'_>, outcome: &str) -> PyResult<Option<(usize, f64, f64, f64)>> {
        self.with_model(py, outcome, |model| {
            Ok(model.validation().map(|own| (own.count, own.coverage, own.r_squared, own.widening)))
        })
    }
}
