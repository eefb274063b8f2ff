//! Priors on positive hyperparameters.

use calibo_base::{Result, settings::positive};
use serde::{Deserialize, Serialize};

/// A prior density on the hyperparameter itself. No Jacobian is added for the transform that the fit uses.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Prior {
    /// No prior: plain maximum likelihood.
    Flat,
    /// A normal density.
    Normal {
        /// Its mean.
        mean: f64,
        /// Its SD.
        sd: f64,
    },
    /// A normal density of the logarithm.
    LogNormal {
        /// The mean of the logarithm.
        mean: f64,
        /// The SD of the logarithm.
        sd: f64,
    },
    /// A gamma density.
    Gamma {
        /// Its shape.
        shape: f64,
        /// Its rate.
        rate: f64,
    },
}

impl Prior {
    /// The log density at `x`, up to a constant, and its derivative.
    pub(super) fn ln_density(self, x: f64) -> (f64, f64) {
        match self {
            Self::Flat => (0.0, 0.0),
            Self::Normal { mean, sd } => {
                let z = (x - mean) / sd;
                (-0.5 * z * z, -z / sd)
            }
            Self::LogNormal { mean, sd } => {
                let z = (libm::log(x) - mean) / sd;
                (-0.5 * z * z - libm::log(x), -(z / sd + 1.0) / x)
            }
            Self::Gamma { shape, rate } => ((shape - 1.0) * libm::log(x) - rate * x, (shape - 1.0) / x - rate),
        }
    }

    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Flat => Ok(()),
            Self::Normal { sd, .. } | Self::LogNormal { sd, .. } => positive("sd", sd),
            Self::Gamma { shape, rate } => positive("shape", shape).and(positive("rate", rate)),
        }
    }
}
