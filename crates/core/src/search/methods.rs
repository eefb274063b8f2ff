//! The surrogates and the methods that can be selected, and what a method's name means.

use std::{collections::BTreeSet, sync::Arc};

use calibo_base::{
    Error, Result,
    component::{Component, Registry, Selected, spelt_out},
};
use serde_json::Value;

use crate::{
    acquisition::{
        Acquisition, ExpectedImprovement,
        planning::{Capabilities, Rule},
    },
    problem::ProblemFeature,
    surrogate::Surrogate,
};

/// How an optimiser chooses.
#[derive(Clone)]
pub enum Method {
    /// An acquisition, which works with any surrogate, and the name that messages call it by.
    Acquisition(&'static str, Arc<dyn Acquisition>),
    /// A rule, which needs the GP.
    Rule(Arc<dyn Rule>),
}

impl Method {
    /// Whether it is expected improvement, which an optimiser extends to a target and to several objectives.
    pub(super) fn is_improvement(&self) -> bool {
        matches!(self, Self::Acquisition(ExpectedImprovement::NAME, _))
    }

    pub(super) fn capabilities(&self) -> Capabilities {
        use ProblemFeature::{SeveralObjectives, Target};
        match self {
            Self::Acquisition(name, acquisition) => {
                let extended = if self.is_improvement() { &[Target, SeveralObjectives][..] } else { &[] };
                Capabilities::new(name, &[acquisition.features(), extended].concat(), acquisition.scores_log_gains())
            }
            Self::Rule(rule) => rule.capabilities(),
        }
    }
}

/// All that a study, a command or a program can select by name. An operation is handed these instead of importing the
/// built-in ones, so that a task's key covers only the code that it selects.
#[derive(Clone)]
pub struct Methods {
    /// The surrogates.
    pub surrogates: Arc<Registry<dyn Surrogate>>,
    /// The methods that work with any surrogate.
    pub acquisitions: Arc<Registry<dyn Acquisition>>,
    /// The methods that need the GP.
    pub rules: Arc<Registry<dyn Rule>>,
}

impl Methods {
    /// The method that `choice` names, for an optimiser that `has_prior` or else fits its model at every step.
    ///
    /// A name such as `ei` may be both an acquisition and a rule. It means the rule under a given prior, where a rule
    /// need only update its belief, and otherwise the acquisition, which can also search ranges.
    pub fn select(&self, choice: &Value, has_prior: bool) -> Result<Selected<Method>> {
        let given = spelt_out(choice);
        let Some(name) = given.get("name").and_then(Value::as_str) else {
            return Err(Error::input("the method must be a name, or a table with a `name`"));
        };
        let is_rule = self.rules.names().any(|rule| rule == name);
        match self.acquisitions.names().find(|acquisition| *acquisition == name) {
            Some(name) if !(is_rule && has_prior) => {
                Ok(self.acquisitions.select(choice)?.map(|own| Box::new(Method::Acquisition(name, own.into()))))
            }
            _ if is_rule => Ok(self.rules.select(choice)?.map(|rule| Box::new(Method::Rule(rule.into())))),
            _ => {
                let names = self.acquisitions.names().chain(self.rules.names());
                let known =
                    BTreeSet::from_iter(names.map(|own| if own == "python" { "FILE.py:FUNCTION" } else { own }));
                Err(Error::unknown("method", name, known).under("name"))
            }
        }
    }
}
