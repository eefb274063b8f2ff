//! The end of every classifier: dropout, a linear layer and the cross-entropy.

use calibo_core::numeric::{
    Rng,
    elementary::{exp_f32, ln_f32},
};
use rand::RngExt;

use super::{dense::Dense, machine::on_best_machine, matrix::Matrix};

pub struct Head {
    pub layer: Dense,
    logits: Matrix,
    noise: Vec<u32>,
}

impl Head {
    pub fn new(layer: Dense) -> Self {
        Self { layer, logits: Matrix::default(), noise: Vec::new() }
    }

    /// How many rows are classified correctly. The lowest class wins a tie.
    pub fn correct(&mut self, features: &mut Matrix, classes: &[u8], dropout: Option<f64>, rng: &mut Rng) -> usize {
        if let Some(dropout) = dropout {
            self.drop_out_anew(features, dropout, rng);
        }
        self.layer.forward(features, &mut self.logits);
        let choice = |logits: &[f32]| {
            (0..self.layer.outputs).fold(0, |best, class| if logits[class] > logits[best] { class } else { best })
        };
        classes.iter().enumerate().filter(|&(row, &class)| choice(self.logits.row(row)) == usize::from(class)).count()
    }

    /// Returns the mean cross-entropy, and writes its gradient and its slopes in the features.
    pub fn learn(
        &mut self,
        features: &mut Matrix,
        classes: &[u8],
        dropout: f64,
        rng: &mut Rng,
        slopes: &mut Matrix,
    ) -> f32 {
        self.drop_out_anew(features, dropout, rng);
        self.layer.forward(features, &mut self.logits);
        let share = (classes.len() as f32).recip();
        let mut loss = 0.0;
        on_best_machine!(_machine => for (row, &class) in classes.iter().enumerate() {
            let logits = &mut self.logits.row_mut(row)[..self.layer.outputs];
            let class = usize::from(class);
            let largest = logits.iter().copied().fold(f32::MIN, f32::max);
            let own = logits[class];
            let mut total = 0.0;
            for logit in logits.iter_mut() {
                // Probabilities below e⁻⁴⁰ become zero, since they would lead to slow denormals.
                *logit = if *logit - largest > -40.0 { exp_f32(*logit - largest) } else { 0.0 };
                total += *logit;
            }
            for (other, logit) in logits.iter_mut().enumerate() {
                *logit = (*logit / total - f32::from(other == class)) * share;
            }
            loss += (ln_f32(total) + largest - own) * share;
        });
        self.layer.differentiate(features, &self.logits);
        self.layer.backward(&self.logits, slopes);
        self.drop_out(slopes, dropout);
        loss
    }

    fn drop_out_anew(&mut self, values: &mut Matrix, rate: f64, rng: &mut Rng) {
        self.noise.resize(values.all().len(), 0);
        rng.fill(&mut self.noise[..]);
        self.drop_out(values, rate);
    }

    /// Applies the latest mask.
    fn drop_out(&self, values: &mut Matrix, rate: f64) {
        let threshold = (rate * f64::from(u32::MAX)) as u32;
        let scale = (1.0 - rate).recip() as f32;
        on_best_machine!(_machine => for (value, &noise) in values.all_mut().iter_mut().zip(&self.noise) {
            *value = if noise >= threshold { *value * scale } else { 0.0 };
        });
    }
}
