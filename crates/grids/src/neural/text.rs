//! The embedding-bag network (Joulin et al. 2017): the mean of a text's word vectors, then a linear layer.

use std::collections::HashMap;

use calibo_core::numeric::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{
    dense::Dense,
    epochs::{self, Learner, Recipe, Setting},
    head::Head,
    machine::on_best_machine,
    matrix::Matrix,
    words::{Tokenizer, Vocabulary},
};

/// Labelled texts as numbered words. The first `training` texts are for training, and the rest for validation.
#[derive(Serialize, Deserialize)]
pub struct Texts {
    words: Vec<Vec<u32>>,
    vocabulary: usize,
    classes: Vec<u8>,
    training: usize,
}

impl Texts {
    pub const CLASSES: usize = 4;

    /// Words outside the vocabulary are left out.
    pub fn new(texts: &[(u8, String)], training: usize, tokenizer: Tokenizer, vocabulary: Vocabulary) -> Self {
        let mut numbers = HashMap::<String, u32>::new();
        let mut words = Vec::new();
        for (row, (_, text)) in texts.iter().enumerate() {
            let adds_words = row < training || vocabulary == Vocabulary::All;
            let number = |word: String| {
                let next = numbers.len() as u32;
                if adds_words { Some(*numbers.entry(word).or_insert(next)) } else { numbers.get(&word).copied() }
            };
            words.push(tokenizer.words(text).into_iter().filter_map(number).collect());
        }
        Self { words, vocabulary: numbers.len(), classes: texts.iter().map(|(class, _)| *class).collect(), training }
    }

    /// The validation accuracy after each epoch of plain SGD. The learning rate is divided by 10 after each epoch.
    pub fn train(&self, setting: Setting, recipe: Recipe, rng: &mut Rng) -> Vec<f64> {
        epochs::accuracies(
            &mut Network::new(self, setting, rng),
            self.training..self.classes.len(),
            setting,
            recipe,
            rng,
        )
    }
}

struct Network<'a> {
    texts: &'a Texts,
    setting: Setting,
    embeddings: Matrix,
    head: Head,
    /// The latest batch, its mean vectors, and the loss's slopes in those.
    batch: Vec<usize>,
    means: Matrix,
    slopes: Matrix,
}

impl<'a> Network<'a> {
    fn new(texts: &'a Texts, setting: Setting, rng: &mut Rng) -> Self {
        let mut embeddings = Matrix::default();
        let mut start = || rng.random::<f32>() - 0.5;
        embeddings.resize(texts.vocabulary, setting.hidden);
        (0..texts.vocabulary).for_each(|word| embeddings.row_mut(word)[..setting.hidden].fill_with(&mut start));
        let head = Head::new(Dense::new(setting.hidden, Texts::CLASSES, |is_bias| if is_bias { 0.0 } else { start() }));
        Self {
            texts,
            setting,
            embeddings,
            head,
            batch: Vec::new(),
            means: Matrix::default(),
            slopes: Matrix::default(),
        }
    }

    /// Computes the mean vectors, and returns the batch's classes.
    fn forward(&mut self, batch: &[usize]) -> Vec<u8> {
        self.means.resize(batch.len(), self.setting.hidden);
        self.means.all_mut().fill(0.0);
        on_best_machine!(_machine => for (row, &text) in batch.iter().enumerate() {
            let words = &self.texts.words[text];
            for &word in words {
                add(self.means.row_mut(row), (words.len() as f32).recip(), self.embeddings.row(word as usize));
            }
        });
        batch.iter().map(|&text| self.texts.classes[text]).collect()
    }
}

#[inline(always)]
fn add(sums: &mut [f32], weight: f32, terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = term.mul_add(weight, *sum);
    }
}

impl Learner for Network<'_> {
    fn differentiate(&mut self, batch: &[usize], dropout: f64, rng: &mut Rng) -> f32 {
        let classes = self.forward(batch);
        self.batch = batch.to_vec();
        self.head.learn(&mut self.means, &classes, dropout, rng, &mut self.slopes)
    }

    fn step(&mut self, epoch: usize) {
        let rate = (self.setting.learning_rate * libm::exp10(-(epoch as f64))) as f32;
        let layer = &mut self.head.layer;
        on_best_machine!(_machine => {
            add(layer.weights.as_flattened_mut(), -rate, layer.gradient.as_flattened());
            for (row, &text) in self.batch.iter().enumerate() {
                let words = &self.texts.words[text];
                for &word in words {
                    add(self.embeddings.row_mut(word as usize), -rate / words.len() as f32, self.slopes.row(row));
                }
            }
        });
    }

    fn correct(&mut self, batch: &[usize], dropout: Option<f64>, rng: &mut Rng) -> usize {
        let classes = self.forward(batch);
        self.head.correct(&mut self.means, &classes, dropout, rng)
    }
}

#[cfg(test)]
mod tests {
    use super::{Learner, Network, Setting, Texts, Tokenizer, Vocabulary};
    use calibo_core::numeric::Seed;

    fn texts(vocabulary: Vocabulary) -> Texts {
        let rows = [(0, "Oil prices rise, and rise"), (2, "prices fall"), (3, "--"), (1, "OIL beats gas")];
        Texts::new(&rows.map(|(class, text)| (class, text.to_owned())), 3, Tokenizer::Alphanumeric, vocabulary)
    }

    #[test]
    fn the_vocabulary_comes_from_the_training_rows_or_from_all() {
        assert_eq!(texts(Vocabulary::Training).words, [vec![0, 1, 2, 3, 2], vec![1, 4], vec![], vec![0]]);
        assert_eq!(texts(Vocabulary::All).words[3], [0, 5, 6]);
    }

    /// With a rate of 1, a step moves each weight by minus its gradient.
    #[test]
    fn gradients_match_finite_differences() {
        let texts = texts(Vocabulary::Training);
        let seed = Seed::of(["text"]);
        let fresh = || {
            Network::new(
                &texts,
                Setting { epochs: 1, dropout: 0.25, learning_rate: 1.0, batch_size: 3, hidden: 5 },
                &mut seed.rng(),
            )
        };
        fn weights<'a>(network: &'a mut Network) -> Vec<&'a mut f32> {
            network.embeddings.all_mut().iter_mut().chain(network.head.layer.weights.as_flattened_mut()).collect()
        }
        let (mut start, mut stepped) = (fresh(), fresh());
        stepped.differentiate(&[0, 1, 2], 0.25, &mut seed.rng());
        stepped.step(0);
        let slopes: Vec<f32> = weights(&mut start)
            .into_iter()
            .zip(weights(&mut stepped))
            .map(|(before, after)| *before - *after)
            .collect();
        assert!(slopes.iter().filter(|slope| slope.abs() > 0.003).count() > 20);
        for (cell, slope) in slopes.into_iter().enumerate() {
            let loss_at = |step: f32| {
                let mut network = fresh();
                *weights(&mut network)[cell] += step;
                network.differentiate(&[0, 1, 2], 0.25, &mut seed.rng())
            };
            assert!(((loss_at(0.02) - loss_at(-0.02)) / 0.04 - slope).abs() < 5e-5, "{cell}");
        }
    }
}
