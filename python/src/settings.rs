//! What a new optimiser is told.

use std::sync::Arc;

use calibo::{
    Error, Result,
    acquisition::{acquisitions, planning::rules},
    numeric::Seed,
    problem::{Dimension, Goal, Point, Space},
    search::{Method, Objective, Optimizer},
    surrogate::surrogates,
    table::{Table, Values},
};
use calibo_core::{protocol::Protocol, search::Methods};
use calibo_sheet::setup::{Setup, limits_and_requirements};
use pyo3::{FromPyObject, Py, PyAny};

use crate::own::{Own, Raised};

/// The inputs of a point, as names and texts.
pub type Cells = Vec<(String, String)>;

pub fn point(cells: Cells) -> Point {
    cells.into_iter().fold(Point::default(), |point, (input, text)| point.with(&input, text))
}

#[derive(FromPyObject)]
enum Input {
    /// The bounds, whether the scale is logarithmic, and the step.
    Range(f64, f64, bool, Option<f64>),
    Levels(Vec<String>),
}

#[derive(FromPyObject)]
enum Choice {
    Name(String),
    Own(Py<PyAny>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    inputs: Vec<(String, Input)>,
    /// Whether the inputs' levels are the columns of a table of candidates.
    is_pool: bool,
    /// Each objective's name, its kind of goal, that goal's level, and whether the scale is logarithmic.
    objectives: Vec<(String, String, f64, bool)>,
    require: Vec<String>,
    /// Each conditional input, the input that it depends on, and the values of that under which it exists.
    when: Vec<(String, String, Input)>,
    fixed: Cells,
    /// Each candidate's noise variance and cost.
    noise_and_costs: Option<Vec<(f64, f64)>>,
    fidelity: Option<String>,
    surrogate: Choice,
    method: Option<Choice>,
    start: Option<usize>,
    seed: u64,
}

impl From<Input> for Dimension {
    fn from(input: Input) -> Self {
        match input {
            Input::Levels(levels) => Self::Levels(levels),
            Input::Range(low, high, is_log, step) => Self::Range { low, high, is_log, step, is_rounded: false },
        }
    }
}

fn pool(inputs: Vec<(String, Input)>) -> Result<Space> {
    let column = |(name, input)| match input {
        Input::Levels(cells) => Ok((name, Values::Texts(cells))),
        Input::Range(..) => Err(Error::input(format!("`{name}` is a range, but a table must list its candidates"))),
    };
    Space::pool(Table::new(inputs.into_iter().map(column).collect::<Result<Vec<_>>>()?)?)
}

fn objective((name, kind, level, is_log): (String, String, f64, bool)) -> Result<Objective> {
    let goal = match kind.as_str() {
        "maximize" => Goal::Maximize,
        "minimize" => Goal::Minimize,
        "threshold" => Goal::Threshold(level),
        "target" => Goal::Target(level),
        other => return Err(Error::unknown("direction", other, ["maximize", "minimize"])),
    };
    Ok(Objective { name, goal, is_log })
}

impl Choice {
    fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

impl Settings {
    pub fn optimizer(self, raised: &Raised) -> Result<Optimizer> {
        let objectives = self.objectives.into_iter().map(objective).collect::<Result<Vec<_>>>()?;
        let conditions = self.require.iter().map(|text| text.parse()).collect::<Result<_>>()?;
        let names: Vec<String> = self.inputs.iter().map(|(name, _)| name.clone()).collect();
        let (limits, requirements) = limits_and_requirements(conditions, &names);
        let mut space = match self.is_pool {
            true => pool(self.inputs)?,
            false => Space::new(self.inputs.into_iter().map(|(name, input)| (name, input.into())))?,
        };
        if !limits.is_empty() {
            space = space.with_limits(limits)?;
        }
        for (input, parent, values) in self.when {
            space = space.with_condition(&input, &parent, values.into())?;
        }
        if !self.fixed.is_empty() {
            space = space.holding(&point(self.fixed))?;
        }
        let space =
            self.noise_and_costs.iter().try_fold(space, |space, all| space.with_noise_and_costs(|row| all[row]))?;
        let space = self.fidelity.iter().try_fold(space, |space, input| space.with_fidelity(input))?;
        let setup = Setup {
            methods: &Methods {
                surrogates: surrogates().into(),
                acquisitions: acquisitions().into(),
                rules: rules().into(),
            },
            protocol: Protocol::Sound,
            surrogate: self.surrogate.name().unwrap_or("gp").into(),
            method: self.method.as_ref().and_then(Choice::name),
            seed: Seed::of([self.seed]),
        };
        let mut optimizer = setup.optimizer(space, objectives, requirements)?;
        if let Choice::Own(fit) = self.surrogate {
            optimizer = optimizer.with_surrogate(Box::new(Own(fit, raised.clone())));
        }
        if let Some(Choice::Own(score)) = self.method {
            optimizer = optimizer.with_method(Method::Acquisition("python", Arc::new(Own(score, raised.clone()))));
        }
        Ok(self.start.into_iter().fold(optimizer, Optimizer::with_start))
    }
}
