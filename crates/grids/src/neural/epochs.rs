//! The loop over epochs and batches.

use std::ops::Range;

use calibo_core::numeric::Rng;
use rand::seq::SliceRandom;

/// How many rows are validated at once. They fill whole tiles, and are few enough to stay in the L2 cache.
const VALIDATION_BATCH: usize = 48;

#[derive(Debug, Clone, Copy)]
pub struct Setting {
    pub epochs: usize,
    pub dropout: f64,
    pub learning_rate: f64,
    pub batch_size: usize,
    pub hidden: usize,
}

/// The options that all training runs of a grid share.
#[derive(Debug, Clone, Copy)]
pub struct Recipe {
    /// Whether a unit must pass two independent masks of dropout.
    pub dropout_twice: bool,
    pub dropout_in_validation: bool,
    /// Whether the training rows keep their order. If not, they are shuffled before each epoch.
    pub keep_order: bool,
}

/// A network and its examples. A batch is a list of row numbers.
pub trait Learner {
    /// Returns the batch's loss, and keeps its gradient.
    fn differentiate(&mut self, batch: &[usize], dropout: f64, rng: &mut Rng) -> f32;

    /// Updates the weights with the gradient that `differentiate` kept.
    fn step(&mut self, epoch: usize);

    /// How many rows are classified correctly.
    fn correct(&mut self, batch: &[usize], dropout: Option<f64>, rng: &mut Rng) -> usize;
}

/// The validation accuracy after each epoch. The rows before `validation` are the training set.
pub fn accuracies(
    learner: &mut impl Learner,
    validation: Range<usize>,
    setting: Setting,
    recipe: Recipe,
    rng: &mut Rng,
) -> Vec<f64> {
    // Two masks act as one that keeps a unit if both do, with or without a ReLU between them.
    let dropout = if recipe.dropout_twice { setting.dropout * (2.0 - setting.dropout) } else { setting.dropout };
    let in_validation = recipe.dropout_in_validation.then_some(dropout);
    let (mut training, validation): (Vec<usize>, Vec<usize>) = ((0..validation.start).collect(), validation.collect());
    let epoch = |epoch: usize| {
        if !recipe.keep_order {
            training.shuffle(rng);
        }
        for batch in training.chunks(setting.batch_size) {
            learner.differentiate(batch, dropout, rng);
            learner.step(epoch);
        }
        validation.chunks(VALIDATION_BATCH).map(|batch| learner.correct(batch, in_validation, rng)).sum::<usize>()
            as f64
            / validation.len() as f64
    };
    (0..setting.epochs).map(epoch).collect()
}

#[cfg(test)]
mod tests {
    use super::{Learner, Recipe, Rng, Setting, accuracies};
    use calibo_core::numeric::Seed;

    #[derive(Default)]
    struct Recorder {
        rows: Vec<usize>,
        in_training: f64,
        in_validation: Option<f64>,
    }

    impl Learner for Recorder {
        fn differentiate(&mut self, batch: &[usize], dropout: f64, _: &mut Rng) -> f32 {
            self.rows.extend(batch);
            self.in_training = dropout;
            0.0
        }

        fn step(&mut self, _: usize) {}

        fn correct(&mut self, batch: &[usize], dropout: Option<f64>, _: &mut Rng) -> usize {
            self.in_validation = dropout;
            batch.iter().filter(|&&row| row < 45).count()
        }
    }

    #[test]
    fn the_recipe_decides_the_dropout_and_the_order() {
        let setting = Setting { epochs: 2, dropout: 0.5, learning_rate: 1.0, batch_size: 7, hidden: 1 };
        for (is_on, in_training, in_validation) in [(false, 0.5, None), (true, 0.75, Some(0.75))] {
            let recipe = Recipe { dropout_twice: is_on, dropout_in_validation: is_on, keep_order: is_on };
            let mut seen = Recorder::default();
            assert_eq!(accuracies(&mut seen, 20..120, setting, recipe, &mut Seed::of(["epochs"]).rng()), [0.25; 2]);
            assert_eq!((seen.in_training, seen.in_validation), (in_training, in_validation));
            assert_eq!((seen.rows.len(), seen.rows[..20] == seen.rows[20..]), (40, is_on));
        }
    }
}
