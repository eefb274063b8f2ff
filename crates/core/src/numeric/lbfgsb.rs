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
    let solver = Lbfgsb::new()
        .with_m_capacity(10)
        .with_absolute_projected_gradient_tolerance(1e-5)
        .with_relative_cost_reduction_tolerance(1e7 * f64::EPSILON);
    let search = Executor::new(
        Problem { objective, upper: vec![f64::INFINITY; lower.len()], lower },
        solver,
        FirstOrderState::new(start),
    );
    Some(search.max_iter(15_000).run().ok()?.param().clone())
}
