//! The loop over epochs and batches.

use std::ops::Range;

use rand::seq::SliceRandom;

use crate::numeric::Rng;

/// Rows validated at once: whole tiles, and few enough to stay in the L2 cache.
const VALIDATION_BATCH: usize = 48;

#[derive(Debug, Clone, Copy)]
pub struct Setting {
    pub epochs: usize,
    pub dropout: f64,
    pub learning_rate: f64,
    pub batch_size: usize,
    pub hidden: usize,
}

/// A network with its examples, which it knows by their rows.
pub trait Learner {
    /// Returns the batch's loss, and keeps its gradient.
    fn differentiate(&mut self, batch: &[usize], rng: &mut Rng) -> f32;

    /// Moves along that gradient.
    fn step(&mut self, epoch: usize);

    fn correct(&mut self, batch: &[usize]) -> usize;
}

/// The validation accuracy after each epoch. The rows before `validation` train.
pub fn accuracies(learner: &mut impl Learner, validation: Range<usize>, setting: Setting, rng: &mut Rng) -> Vec<f64> {
    let (mut training, validation): (Vec<usize>, Vec<usize>) = ((0..validation.start).collect(), validation.collect());
    let epoch = |epoch: usize| {
        training.shuffle(rng);
        for batch in training.chunks(setting.batch_size) {
            learner.differentiate(batch, rng);
            learner.step(epoch);
        }
        validation.chunks(VALIDATION_BATCH).map(|batch| learner.correct(batch)).sum::<usize>() as f64
            / validation.len() as f64
    };
    (0..setting.epochs).map(epoch).collect()
}
