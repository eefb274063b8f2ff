//! The properties of a problem that decide which methods suit it.

use std::fmt;

/// A property of a problem that only some methods support.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemFeature {
    /// The goal is the best point.
    Optimum,
    /// The goal is a classification against a threshold.
    LevelSet,
    /// Actions differ in cost. A method that lacks this feature still runs, and ignores the costs.
    Costs,
    /// A point can be measured at several noise levels.
    NoiseLevels,
    /// Some points are lower-fidelity approximations, and don't count towards the goal.
    Fidelities,
    /// The goal is a given value.
    Target,
    /// There is more than one objective.
    SeveralObjectives,
}

impl fmt::Display for ProblemFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Optimum => "optimisation",
            Self::LevelSet => "level sets",
            Self::Costs => "costs",
            Self::NoiseLevels => "a choice of noise level",
            Self::Fidelities => "several fidelities",
            Self::Target => "a target",
            Self::SeveralObjectives => "several objectives",
        })
    }
}
