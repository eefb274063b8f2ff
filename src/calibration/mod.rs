//! How well predicted uncertainty matches observed errors.

mod curve;
mod sampling;
mod score;

pub use curve::Curve;
pub use sampling::{CurveSpread, GaussianModel};
pub use score::{Levels, Score};
