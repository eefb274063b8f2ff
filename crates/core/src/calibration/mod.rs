//! How well predicted uncertainty matches observed errors.

mod curve;
mod perfect;
mod sampling;
mod score;

pub use curve::{Curve, named_measures};
pub use perfect::Allowance;
pub use sampling::{CurveSpread, GaussianModel};
pub use score::{Levels, Score};
