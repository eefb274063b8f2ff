//! The optimiser. A point crosses as a list of names and texts.

use std::sync::{Mutex, PoisonError};

use calibo::{
    Error, Result,
    acquisition::{acquisitions, planning::rules},
    numeric::Seed,
    problem::{Dimension, Goal, Point, Space},
    search::{self, FittedModel, Objective},
    surrogate::surrogates,
    table::{Table, Values},
};
use calibo_core::{protocol::Protocol, search::Methods};
use calibo_sheet::setup::{Setup, limits_and_requirements};
use pyo3::{FromPyObject, PyResult, Python, pyclass, pymethods};

use crate::error::released;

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

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    inputs: Vec<(String, Input)>,
    /// Whether the inputs' levels are the columns of a table of candidates.
    is_pool: bool,
    /// Each objective's name, its kind of goal, that goal's level, and whether the scale is logarithmic.
    objectives: Vec<(String, String, f64, bool)>,
    conditions: Vec<String>,
    surrogate: String,
    method: Option<String>,
    start: Option<usize>,
    seed: u64,
}

fn space(inputs: Vec<(String, Input)>, is_pool: bool) -> Result<Space> {
    if is_pool {
        let column = |(name, input)| match input {
            Input::Levels(cells) => Ok((name, Values::Texts(cells))),
            Input::Range(..) => Err(Error::input(format!("`{name}` is a range, but a table must list its candidates"))),
        };
        return Space::pool(Table::new(inputs.into_iter().map(column).collect::<Result<Vec<_>>>()?)?);
    }
    Space::new(inputs.into_iter().map(|(name, input)| match input {
        Input::Levels(levels) => (name, Dimension::Levels(levels)),
        Input::Range(low, high, is_log, step) => {
            let range = step.into_iter().fold(Dimension::range(low, high), Dimension::step);
            (name, if is_log { range.log() } else { range })
        }
    }))
}

impl Settings {
    fn optimizer(self) -> Result<search::Optimizer> {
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
        let conditions = self.conditions.iter().map(|text| text.parse()).collect::<Result<_>>()?;
        let names: Vec<String> = self.inputs.iter().map(|(name, _)| name.clone()).collect();
        let (limits, requirements) = limits_and_requirements(conditions, &names);
        let space = space(self.inputs, self.is_pool)?;
        let space = if limits.is_empty() { space } else { space.with_limits(limits)? };
        let setup = Setup {
            methods: &Methods {
                surrogates: surrogates().into(),
                acquisitions: acquisitions().into(),
                rules: rules().into(),
            },
            protocol: Protocol::Sound,
            surrogate: self.surrogate.into(),
            method: self.method.as_deref(),
            seed: Seed::of([self.seed]),
        };
        Ok(self
            .start
            .into_iter()
            .fold(setup.optimizer(space, objectives, requirements)?, search::Optimizer::with_start))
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
    fn new(py: Python<'_>, settings: Settings) -> PyResult<Self> {
        released(py, || settings.optimizer().map(Mutex::new).map(Self))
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
