//! How a GP predicts each observation from the others (Rasmussen and Williams 2006, eq. 5.12).

use super::GpPosterior;

/// The predictions, as more and more observations are set aside.
pub(crate) struct LeaveOneOut<'a> {
    posterior: &'a GpPosterior,
    alpha: Vec<f64>,
    precisions: Vec<f64>,
    /// Each observation that is set aside, with its column of K⁻¹ at that time.
    aside: Vec<(usize, Vec<f64>)>,
}

impl<'a> LeaveOneOut<'a> {
    pub fn of(posterior: &'a GpPosterior) -> Self {
        let (alpha, precisions) = (posterior.alpha.clone(), posterior.factor.inverse_diagonal());
        Self { posterior, alpha, precisions, aside: Vec::new() }
    }

    /// By how much the observation lies above its prediction, and the SD of that.
    pub fn error_and_sd(&self, row: usize) -> (f64, f64) {
        (self.alpha[row] / self.precisions[row], self.precisions[row].recip().sqrt())
    }

    /// Predicts the other observations without this one from now on, by a Schur complement of K⁻¹.
    pub fn set_aside(&mut self, row: usize) {
        let mut column = vec![0.0; self.alpha.len()];
        column[row] = 1.0;
        column = self.posterior.factor.solve(&column);
        for (pivot, earlier) in &self.aside {
            let weight = earlier[row] / earlier[*pivot];
            column.iter_mut().zip(earlier).for_each(|(cell, earlier)| *cell -= weight * earlier);
        }
        let error = self.alpha[row] / column[row];
        for ((alpha, precision), cell) in self.alpha.iter_mut().zip(&mut self.precisions).zip(&column) {
            *alpha -= error * cell;
            *precision -= cell * cell / column[row];
        }
        self.aside.push((row, column));
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::{GpPosterior, LeaveOneOut};
    use crate::{
        problem::Observations,
        surrogate::{
            Posterior,
            gp::{Hyperparameters, Kernel},
        },
    };

    #[test]
    fn it_agrees_with_fitting_the_other_rows() {
        let x = Array2::from_shape_fn((13, 2), |(i, j)| ((i * i + 7 * j * i + j) as f64).sin());
        let data = Observations::new(x.clone(), x.outer_iter().map(|x| x[0] * x[1]).collect()).unwrap();
        let hyper = Hyperparameters { noise_variance: 0.01, ..Hyperparameters::new(Kernel::Matern52, vec![0.8]) };
        let whole = GpPosterior::new(hyper.clone(), &data).unwrap();
        let mut errors = LeaveOneOut::of(&whole);
        [2, 9].into_iter().for_each(|row| errors.set_aside(row));
        for row in [0, 5, 12] {
            let others = data.select(&Vec::from_iter((0..13).filter(|other| ![2, 9, row].contains(other))));
            let direct = GpPosterior::new(hyper.clone(), &others).unwrap().predict(data.select(&[row]).x()).unwrap();
            let (error, sd) = errors.error_and_sd(row);
            assert!((data.y()[row] - error - direct.mean[0]).abs() < 1e-9 && (sd - direct.sd[0]).abs() < 1e-7);
        }
    }
}
