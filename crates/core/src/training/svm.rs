//! A one-against-one support vector classifier with an RBF kernel, on `linfa-svm`.

use calibo_base::{Error, Result};
use linfa::{Dataset, traits::Fit};
use linfa_svm::Svm;
use ndarray::Axis;

use super::examples::Examples;

/// libsvm's stopping tolerance.
const TOLERANCE: f64 = 1e-3;

pub struct Trial {
    /// The share of validation examples classed correctly.
    pub accuracy: f64,
    /// How many kernel values training and validation need. Unlike a timing, this measure of cost is reproducible.
    pub kernel_values: usize,
}

/// Trains with the kernel exp(−γ·|a − b|²), and validates.
pub fn trial(training: &Examples, validation: &Examples, c: f64, gamma: f64) -> Result<Trial> {
    let mut kernel_values = 0;
    let mut present = training.classes.clone();
    present.sort_unstable();
    present.dedup();
    let mut votes = vec![vec![0usize; present.len()]; validation.classes.len()];
    for first in 0..present.len() {
        for second in first + 1..present.len() {
            let in_pair = |row: &usize| [present[first], present[second]].contains(&training.classes[*row]);
            let rows: Vec<usize> = (0..training.classes.len()).filter(in_pair).collect();
            let is_first = rows.iter().map(|&row| training.classes[row] == present[first]).collect();
            let machine =
                (Svm::<f64, bool>::params().eps(TOLERANCE).pos_neg_weights(c, c).gaussian_kernel(gamma.recip()))
                    .fit(&Dataset::<f64, bool, ndarray::Ix1>::new(training.features.select(Axis(0), &rows), is_first))
                    .map_err(|cause| Error::failure(format!("the SVM with C = {c} and γ = {gamma} failed: {cause}")))?;
            kernel_values += rows.len() * rows.len() + machine.nsupport() * validation.classes.len();
            for (votes, example) in votes.iter_mut().zip(validation.features.outer_iter()) {
                votes[if machine.weighted_sum(&example) > machine.rho { first } else { second }] += 1;
            }
        }
    }
    // The lowest class wins a tie, as in libsvm.
    let winner = |votes: &[usize]| (0..votes.len()).rev().max_by_key(|&class| votes[class]).map(|class| present[class]);
    let correct = votes.iter().zip(&validation.classes).filter(|(votes, class)| winner(votes) == Some(**class)).count();
    Ok(Trial { accuracy: correct as f64 / validation.classes.len() as f64, kernel_values })
}
