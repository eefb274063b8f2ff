//! The FFNN and the CNN, for grey images of 28×28 pixels in 10 classes.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{
    convolution::Convolution,
    dense::Dense,
    epochs::{self, Learner, Setting},
    head::Head,
    product::Matrix,
};
use crate::numeric::{Rng, adam::Adam, simd::vectorized};

pub const SIDE: usize = 28;
const PIXELS: usize = SIDE * SIDE;

type First = Convolution<SIDE, 1, 8>;
type Second = Convolution<12, 16, 80>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    Ffnn,
    Cnn,
}

/// Labelled images, of which the first `training` train and the rest validate.
#[derive(Serialize, Deserialize)]
pub struct Images<'a> {
    pub pixels: &'a [u8],
    pub classes: &'a [u8],
    pub training: usize,
}

impl Images<'_> {
    pub const CLASSES: usize = 10;

    /// The validation accuracy after each epoch of Adam.
    pub fn train(&self, architecture: Architecture, setting: Setting, rng: &mut Rng) -> Vec<f64> {
        epochs::accuracies(
            &mut Network::new(self, architecture, setting, rng),
            self.training..self.classes.len(),
            setting,
            rng,
        )
    }

    /// The scale and the shift that give the training pixels mean 0 and SD 1.
    fn normalisation(&self) -> (f32, f32) {
        let pixels = &self.pixels[..self.training * PIXELS];
        let moment = |power: u32| {
            pixels.iter().map(|&pixel| u64::from(u32::from(pixel).pow(power))).sum::<u64>() as f64 / pixels.len() as f64
        };
        let (mean, squares) = (moment(1), moment(2));
        let sd = (squares - mean * mean).sqrt().max(1.0);
        (sd.recip() as f32, (-mean / sd) as f32)
    }
}

struct Network<'a> {
    images: &'a Images<'a>,
    normalisation: (f32, f32),
    dropout: f64,
    convolutions: Option<(First, Second)>,
    hidden: Dense,
    head: Head,
    optimisers: Vec<Adam>,
    /// The pixels, each convolution's output, and the hidden units; and the loss's slopes in the last three.
    values: [Matrix; 4],
    slopes: [Matrix; 3],
}

impl<'a> Network<'a> {
    fn new(images: &'a Images, architecture: Architecture, setting: Setting, rng: &mut Rng) -> Self {
        // As in PyTorch: weights and biases uniform within ±1/√fan-in.
        let mut start = |fan_in: usize| (2.0 * rng.random::<f32>() - 1.0) / (fan_in as f32).sqrt();
        let is_convolutional = architecture == Architecture::Cnn;
        let features = if is_convolutional { 4 * 4 * 32 } else { PIXELS };
        let mut network = Self {
            images,
            normalisation: images.normalisation(),
            dropout: setting.dropout,
            convolutions: is_convolutional
                .then(|| (First::new(16, |_| start(First::FAN_IN)), Second::new(32, |_| start(Second::FAN_IN)))),
            hidden: Dense::new(features, setting.hidden, |_| start(features)),
            head: Head::new(Dense::new(setting.hidden, Images::CLASSES, |_| start(setting.hidden))),
            optimisers: Vec::new(),
            values: Default::default(),
            slopes: Default::default(),
        };
        network.optimisers = network
            .layers()
            .map(|layer| Adam::new(setting.learning_rate, layer.weights.as_flattened().len()))
            .collect();
        network
    }

    fn layers(&mut self) -> impl Iterator<Item = &mut Dense> {
        let kernels = self.convolutions.iter_mut().flat_map(|(first, second)| [&mut first.kernel, &mut second.kernel]);
        kernels.chain([&mut self.hidden, &mut self.head.layer])
    }

    /// Computes the hidden units, and returns the batch's classes.
    fn forward(&mut self, batch: &[usize]) -> Vec<u8> {
        let ([pixels, middle, features, units], (scale, shift)) = (&mut self.values, self.normalisation);
        pixels.resize(batch.len(), PIXELS);
        vectorized!(_simd => for (row, &image) in batch.iter().enumerate() {
            for (value, &pixel) in pixels.row_mut(row).iter_mut().zip(&self.images.pixels[image * PIXELS..]) {
                *value = f32::from(pixel).mul_add(scale, shift);
            }
        });
        if let Some((first, second)) = &mut self.convolutions {
            first.forward(pixels, middle);
            second.forward(middle, features);
        }
        self.hidden.forward(if self.convolutions.is_some() { features } else { pixels }, units);
        units.all_mut().iter_mut().for_each(|unit| *unit = if *unit > 0.0 { *unit } else { 0.0 });
        batch.iter().map(|&image| self.images.classes[image]).collect()
    }
}

/// Carries slopes back through a ReLU.
fn gate(slopes: &mut Matrix, outputs: &Matrix) {
    slopes
        .all_mut()
        .iter_mut()
        .zip(&outputs.cells)
        .for_each(|(slope, &output)| *slope = if output > 0.0 { *slope } else { 0.0 });
}

impl Learner for Network<'_> {
    fn differentiate(&mut self, batch: &[usize], rng: &mut Rng) -> f32 {
        let classes = self.forward(batch);
        let ([pixels, middle, features, units], [of_middle, of_features, of_units]) =
            (&mut self.values, &mut self.slopes);
        let loss = self.head.learn(units, &classes, self.dropout, rng, of_units);
        gate(of_units, units);
        self.hidden.differentiate(if self.convolutions.is_some() { features } else { pixels }, of_units);
        if let Some((first, second)) = &mut self.convolutions {
            self.hidden.backward(of_units, of_features);
            gate(of_features, features);
            second.backward(middle, of_features, Some(of_middle));
            gate(of_middle, middle);
            first.backward(pixels, of_middle, None);
        }
        loss
    }

    fn step(&mut self, _: usize) {
        let mut optimisers = std::mem::take(&mut self.optimisers);
        for (layer, adam) in self.layers().zip(&mut optimisers) {
            vectorized!(_simd => adam.step(layer.weights.as_flattened_mut(), layer.gradient.as_flattened()));
        }
        self.optimisers = optimisers;
    }

    fn correct(&mut self, batch: &[usize]) -> usize {
        let classes = self.forward(batch);
        self.head.correct(&self.values[3], &classes)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::{Architecture, Images, Learner, Network, PIXELS, Setting};
    use crate::numeric::{Seed, with_portable_kernels};

    const SETTING: Setting = Setting { epochs: 2, dropout: 0.3, learning_rate: 0.01, batch_size: 7, hidden: 19 };

    fn with_images(check: impl Fn(&Images, Architecture)) {
        let mut rng = Seed::of(["images"]).rng();
        let pixels: Vec<u8> = (0..12 * PIXELS).map(|_| rng.random()).collect();
        let images = Images { pixels: &pixels, classes: &[3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8], training: 9 };
        [Architecture::Ffnn, Architecture::Cnn].into_iter().for_each(|architecture| check(&images, architecture));
    }

    /// Along each layer's gradient, and along random halves of it, the loss must rise by its squared length.
    #[test]
    fn gradients_match_finite_differences() {
        with_images(|images, architecture| {
            let (seed, batch) = (Seed::of(["gradient"]), [0, 1, 2, 3, 4, 5, 8]);
            let (mut network, mut rng) =
                (Network::new(images, architecture, SETTING, &mut seed.rng()), seed.child("halves").rng());
            for (index, trial) in
                (0..network.layers().count()).flat_map(|index| (0..6).map(move |trial| (index, trial)))
            {
                network.differentiate(&batch, &mut seed.rng());
                let layer = network.layers().nth(index).unwrap();
                let (start, rows) = (layer.weights.clone(), layer.inputs + 1);
                let mut is_moved = |cell: usize| if trial == 0 { cell / 16 % rows == rows - 1 } else { rng.random() };
                let direction: Vec<f32> = layer
                    .gradient
                    .as_flattened()
                    .iter()
                    .enumerate()
                    .map(|(cell, &slope)| if is_moved(cell) { slope } else { 0.0 })
                    .collect();
                let length = direction.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
                let mut loss_at = |step: f32| {
                    let weights = network.layers().nth(index).unwrap().weights.as_flattened_mut();
                    (0..weights.len())
                        .for_each(|cell| weights[cell] = start.as_flattened()[cell] + step * direction[cell] / length);
                    network.differentiate(&batch, &mut seed.rng())
                };
                let measured = (loss_at(1e-3) - loss_at(-1e-3)) / 2e-3;
                loss_at(0.0);
                assert!(
                    length > 0.005 && (measured - length).abs() < 0.02 * length + 4e-4,
                    "{architecture:?}, layer {index}: {measured} against {length}"
                );
            }
        });
    }

    #[test]
    fn portable_kernels_give_the_same_bits() {
        with_images(|images, architecture| {
            let weights = || {
                let mut rng = Seed::of(["bits"]).rng();
                let mut network = Network::new(images, architecture, SETTING, &mut rng);
                super::epochs::accuracies(&mut network, 9..12, SETTING, &mut rng);
                network.layers().flat_map(|layer| layer.weights.clone()).collect::<Vec<_>>()
            };
            assert!(weights() == with_portable_kernels(weights));
        });
    }
}
