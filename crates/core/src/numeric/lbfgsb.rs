//! L-BFGS-B (Byrd, Lu, Nocedal and Zhu 1995) from `basin`, with SciPy's default tolerances.

use std::convert::Infallible;

use basin::{
    BoxBounds, ConstraintDescription, ConstraintSet, Constraints, CostFunction, Executor, FirstOrderState, Gradient,
    Lbfgsb,
};

struct Problem<F> {
    objective: F,
    lower: Vec<f64>,
    upper: Vec<f64>,
}

impl<F: Fn(&[f64]) -> (f64, Vec<f64>)> CostFunction for Problem<F> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = Infallible;

    fn cost(&self, x: &Vec<f64>) -> Result<f64, Infallible> {
        Ok((self.objective)(x).0)
    }
}

impl<F: Fn(&[f64]) -> (f64, Vec<f64>)> Gradient for Problem<F> {
    type Gradient = Vec<f64>;

    fn gradient(&self, x: &Vec<f64>) -> Result<Vec<f64>, Infallible> {
        Ok((self.objective)(x).1)
    }

    fn cost_and_gradient(&self, x: &Vec<f64>) -> Result<(f64, Vec<f64>), Infallible> {
        Ok((self.objective)(x))
    }
}

impl<F: Fn(&[f64]) -> (f64, Vec<f64>)> Constraints for Problem<F> {
    type Set = ConstraintSet<BoxBounds<Vec<f64>>>;

    fn constraints(&self) -> <Self::Set as ConstraintDescription>::Borrowed<'_> {
        ConstraintSet::new().with_bounds(BoxBounds::new(Some(&self.lower), Some(&self.upper)))
    }
}

/// Finds a local minimum with `lower` as the lower bounds. `objective` returns its value and its gradient.
/// If a line search fails, the last accepted point is the answer.
pub(crate) fn minimize(
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
    start: Vec<f64>,
    lower: Vec<f64>,
) -> Option<Vec<f64>> {
    let upper = vec![f64::INFINITY; lower.len()];
    minimize_within(objective, start, [lower, upper], Effort { steps: 15_000, slope: 1e-5, gain: 1e7 * f64::EPSILON })
}

/// When a search ends.
pub(crate) struct Effort {
    pub steps: u64,
    /// The largest slope that counts as flat.
    pub slope: f64,
    /// The least relative gain that is worth another step.
    pub gain: f64,
}

/// Like `minimize`, between lower and upper bounds.
pub(crate) fn minimize_within(
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
    start: Vec<f64>,
    [lower, upper]: [Vec<f64>; 2],
    effort: Effort,
) -> Option<Vec<f64>> {
    let solver = Lbfgsb::new()
        .with_m_capacity(10)
        .with_absolute_projected_gradient_tolerance(effort.slope)
        .with_relative_cost_reduction_tolerance(effort.gain);
    let search = Executor::new(Problem { objective, lower, upper }, solver, FirstOrderState::new(start));
    Some(search.max_iter(effort.steps).run().ok()?.param().clone())
}
