//! What is measured in each experiment: the objectives, and the outcomes that must meet a requirement.

use std::sync::OnceLock;

use calibo_base::{Error, Result};

use super::tuning::Latest;
use crate::{
    problem::{Goal, Requirement, requirement::impossible},
    surrogate::gp::Hyperparameters,
};

/// A named result, and what is sought of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Objective {
    /// The name that results are reported under.
    pub name: String,
    /// What is sought.
    pub goal: Goal,
    /// Whether the model sees the logarithm of the results.
    pub is_log: bool,
}

impl Objective {
    /// An objective on a linear scale.
    pub fn new(name: impl Into<String>, goal: Goal) -> Self {
        Self { name: name.into(), goal, is_log: false }
    }

    /// Models the logarithm of the results, which must then be above zero.
    pub fn log(self) -> Self {
        Self { is_log: true, ..self }
    }
}

pub(super) struct Outcome {
    pub name: String,
    /// On the model's scale. An outcome that is no objective has `Minimize`, which leaves its sign as it is.
    pub goal: Goal,
    pub is_log: bool,
    /// The lowest and the highest value that is allowed, in the user's units.
    pub bounds: [f64; 2],
    requirements: Vec<Requirement>,
    pub tuned: Latest,
    /// The hyperparameters of a plain GP, until the next result comes in.
    pub fitted: OnceLock<Hyperparameters>,
}

impl Outcome {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            goal: Goal::Minimize,
            is_log: false,
            bounds: [f64::NEG_INFINITY, f64::INFINITY],
            requirements: Vec::new(),
            tuned: Latest::default(),
            fitted: OnceLock::new(),
        }
    }

    pub fn of(Objective { name, goal, is_log }: Objective) -> Result<Self> {
        let outcome = Self { is_log, ..Self::named(&name) };
        let level = |value: f64| outcome.check(value).map(|()| outcome.modelled(value));
        let goal = match goal {
            Goal::Threshold(threshold) => Goal::Threshold(level(threshold)?),
            Goal::Target(target) => Goal::Target(level(target)?),
            direction => direction,
        };
        Ok(Self { goal, ..outcome })
    }

    pub fn check(&self, value: f64) -> Result<()> {
        let name = &self.name;
        if !value.is_finite() {
            Err(Error::input(format!("`{name}` is {value}, which is not a finite number"))
                .hint("report it with `fail`"))
        } else if self.is_log && value <= 0.0 {
            Err(Error::input(format!("`{name}` is {value}, which has no logarithm")).hint("leave it on a linear scale"))
        } else {
            Ok(())
        }
    }

    /// A value in the user's units, on the model's scale.
    pub fn modelled(&self, value: f64) -> f64 {
        if self.is_log { libm::log(value.max(0.0)) } else { value }
    }

    /// Narrows the bounds by a requirement that names this outcome alone.
    pub fn require(&mut self, requirement: Requirement) -> Result<()> {
        if requirement.low == requirement.high {
            return Err(Error::input(format!("no measurement can be expected to meet `{requirement}` exactly"))
                .hint("give a lower and an upper bound, or make it the target"));
        }
        let [first, second] = [requirement.low, requirement.high].map(|bound| bound / requirement.terms[0].1);
        self.bounds = [self.bounds[0].max(first.min(second)), self.bounds[1].min(first.max(second))];
        self.requirements.push(requirement);
        if self.modelled(self.bounds[0]) < self.modelled(self.bounds[1]) {
            return Ok(());
        }
        Err(impossible(&self.requirements, &format!("range of `{}`", self.name)))
    }

    pub fn is_required(&self) -> bool {
        !self.requirements.is_empty()
    }

    /// Whether an experiment with this result, or with none, is known to meet this outcome's requirements.
    pub fn is_met_by(&self, result: Option<f64>) -> bool {
        !self.is_required() || result.is_some_and(|value| (self.bounds[0]..=self.bounds[1]).contains(&value))
    }
}
