//! The FFNN and the CNN, for grey images of 28×28 pixels in 10 classes.

use calibo_core::numeric::{Rng, adam::Adam};
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    convolutions::Convolutions,
    dense::Dense,
    epochs::{self, Learner, Recipe, Setting},
    first_convolution::SIDE,
    head::Head,
    machine::on_best_machine,
    matrix::Matrix,
    second_convolution::FEATURES,
};

const PIXELS: usize = SIDE * SIDE;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    Ffnn,
    Cnn,
}

/// The mean to subtract from each pixel and the SD to divide it by, with black at 0 and white at 1.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum Normalisation {
    /// The mean and the SD of the training pixels.
    #[default]
    Measured,
    Fixed {
        mean: f64,
        sd: f64,
    },
}

/// Labelled images. The first `training` of them are for training, and the rest for validation.
#[derive(Serialize, Deserialize)]
pub struct Images<'a> {
    pub pixels: &'a [u8],
    pub classes: &'a [u8],
    pub training: usize,
}

impl Images<'_> {
    pub const CLASSES: usize = 10;

    /// The validation accuracy after each epoch of Adam.
    pub fn train(
        &self,
        architecture: Architecture,
        normalisation: Normalisation,
        setting: Setting,
        recipe: Recipe,
        rng: &mut Rng,
    ) -> Vec<f64> {
        let mut network = Network::new(self, architecture, normalisation, setting, rng);
        epochs::accuracies(&mut network, self.training..self.classes.len(), setting, recipe, rng)
    }

    /// The mean and the SD of the training pixels' bytes.
    fn moments(&self) -> (f64, f64) {
        let pixels = &self.pixels[..self.training * PIXELS];
        let moment = |power: u32| {
            pixels.iter().map(|&pixel| u64::from(u32::from(pixel).pow(power))).sum::<u64>() as f64 / pixels.len() as f64
        };
        let (mean, squares) = (moment(1), moment(2));
        (mean, (squares - mean * mean).sqrt().max(1.0))
    }
}

struct Network<'a> {
    images: &'a Images<'a>,
    /// The scale and the shift of a pixel's byte.
    normalisation: (f32, f32),
    convolutions: Option<Convolutions>,
    hidden: Dense,
    head: Head,
    optimisers: Vec<Adam>,
    /// The pixels, the convolutions' output and the hidden units. `slopes` is the loss's gradient in the last two.
    values: [Matrix; 3],
    slopes: [Matrix; 2],
}

impl<'a> Network<'a> {
    fn new(
        images: &'a Images,
        architecture: Architecture,
        normalisation: Normalisation,
        setting: Setting,
        rng: &mut Rng,
    ) -> Self {
        let (mean, sd) = match normalisation {
            Normalisation::Measured => images.moments(),
            Normalisation::Fixed { mean, sd } => (255.0 * mean, 255.0 * sd),
        };
        // As in PyTorch: weights and biases uniform within ±1/√fan-in.
        let mut start = |fan_in: usize| (2.0 * rng.random::<f32>() - 1.0) / (fan_in as f32).sqrt();
        let is_convolutional = architecture == Architecture::Cnn;
        let features = if is_convolutional { FEATURES } else { PIXELS };
        let mut network = Self {
            images,
            normalisation: (sd.recip() as f32, (-mean / sd) as f32),
            convolutions: is_convolutional.then(|| Convolutions::new(&mut start)),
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
        let kernels = self.convolutions.iter_mut().flat_map(|blocks| &mut blocks.kernels);
        kernels.chain([&mut self.hidden, &mut self.head.layer])
    }

    /// Computes the hidden units, and returns the batch's classes.
    fn forward(&mut self, batch: &[usize]) -> Vec<u8> {
        let [pixels, features, units] = &mut self.values;
        let (scale, shift) = self.normalisation;
        pixels.resize(batch.len(), PIXELS);
        // Shuffled images come from main memory. Touching them all first lets those waits overlap.
        let lines = batch.iter().flat_map(|&image| self.images.pixels[image * PIXELS..][..PIXELS].iter().step_by(64));
        std::hint::black_box(lines.fold(0, |bits, pixel| bits | pixel));
        on_best_machine!(_machine => for (row, &image) in batch.iter().enumerate() {
            for (value, &pixel) in pixels.row_mut(row).iter_mut().zip(&self.images.pixels[image * PIXELS..]) {
                *value = f32::from(pixel).mul_add(scale, shift);
            }
        });
        if let Some(convolutions) = &mut self.convolutions {
            convolutions.forward(pixels, features);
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
        .zip(outputs.all())
        .for_each(|(slope, &output)| *slope = if output > 0.0 { *slope } else { 0.0 });
}

impl Learner for Network<'_> {
    fn differentiate(&mut self, batch: &[usize], dropout: f64, rng: &mut Rng) -> f32 {
        let classes = self.forward(batch);
        let ([pixels, features, units], [of_features, of_units]) = (&mut self.values, &mut self.slopes);
        let loss = self.head.learn(units, &classes, dropout, rng, of_units);
        gate(of_units, units);
        self.hidden.differentiate(if self.convolutions.is_some() { features } else { pixels }, of_units);
        if let Some(convolutions) = &mut self.convolutions {
            self.hidden.backward(of_units, of_features);
            gate(of_features, features);
            convolutions.differentiate(pixels, features, of_features);
        }
        loss
    }

    fn step(&mut self, _: usize) {
        let mut optimisers = std::mem::take(&mut self.optimisers);
        for (layer, adam) in self.layers().zip(&mut optimisers) {
            on_best_machine!(_machine => adam.step(layer.weights.as_flattened_mut(), layer.gradient.as_flattened()));
        }
        self.optimisers = optimisers;
    }

    fn correct(&mut self, batch: &[usize], dropout: Option<f64>, rng: &mut Rng) -> usize {
        let classes = self.forward(batch);
        self.head.correct(&mut self.values[2], &classes, dropout, rng)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use serde_json::Value;

    use super::{Architecture, Images, Learner, Network, Normalisation, PIXELS, Recipe, Setting};
    use calibo_core::numeric::{Seed, Vectors};

    const SETTING: Setting = Setting { epochs: 2, dropout: 0.3, learning_rate: 0.01, batch_size: 7, hidden: 19 };

    const RECIPE: Recipe = Recipe { dropout_twice: true, dropout_in_validation: true, keep_order: false };

    fn with_images(check: impl Fn(&Images, Architecture)) {
        let mut rng = Seed::of(["images"]).rng();
        let pixels: Vec<u8> = (0..12 * PIXELS).map(|_| rng.random()).collect();
        let images = Images { pixels: &pixels, classes: &[3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8], training: 9 };
        [Architecture::Ffnn, Architecture::Cnn].into_iter().for_each(|architecture| check(&images, architecture));
    }

    /// Along a layer's gradient, or a random half of it, the slope of the loss must equal that vector's length.
    #[test]
    #[ignore = "it needs the trainers optimised; .ci/extended runs it"]
    fn gradients_match_finite_differences() {
        with_images(|images, architecture| {
            let seed = Seed::of(["gradient"]);
            let batch = [0, 1, 2, 3, 4, 5, 8];
            let mut network = Network::new(images, architecture, Normalisation::Measured, SETTING, &mut seed.rng());
            let mut rng = seed.child("halves").rng();
            for (index, trial) in
                (0..network.layers().count()).flat_map(|index| (0..6).map(move |trial| (index, trial)))
            {
                network.differentiate(&batch, SETTING.dropout, &mut seed.rng());
                let layer = network.layers().nth(index).unwrap();
                let start = layer.weights.to_vec();
                let rows = layer.inputs + 1;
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
                    network.differentiate(&batch, SETTING.dropout, &mut seed.rng())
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

    /// The same numbers between −1 and 1 as in `benches/torch_gradients.py`.
    fn noise(index: usize) -> f32 {
        let index = index as u64;
        (index * index * 40_503 + index * 2_654_435_761).rem_euclid(65_521) as f32 / 32_760.5 - 1.0
    }

    #[test]
    fn gradients_match_pytorch() {
        let golden: Value = serde_json::from_str(include_str!("../../../../tests/golden/gradients.json")).unwrap();
        let pixels: Vec<u8> = (0..7 * PIXELS).map(|index| (127.0 * noise(index) + 127.0) as u8).collect();
        let images = Images { pixels: &pixels, classes: &[3, 1, 4, 1, 5, 9, 2], training: 7 };
        for (name, architecture) in [("ffnn", Architecture::Ffnn), ("cnn", Architecture::Cnn)] {
            let normalisation = Normalisation::Fixed { mean: 0.4, sd: 0.3 };
            let mut rng = Seed::of(["unused"]).rng();
            let mut network = Network::new(&images, architecture, normalisation, SETTING, &mut rng);
            for layer in network.layers() {
                for index in 0..layer.outputs * (layer.inputs + 1) {
                    let (row, lane) = layer.position(index % (layer.inputs + 1), index / (layer.inputs + 1));
                    layer.weights[row][lane] = noise(index) * 2.0 / (layer.inputs as f32).sqrt();
                }
            }
            let loss = network.differentiate(&[0, 1, 2, 3, 4, 5, 6], 0.0, &mut rng);
            assert!((f64::from(loss) - golden[name]["loss"].as_f64().unwrap()).abs() < 1e-4, "{name}: {loss}");
            // Each output's gradient is summed with uneven weights, so that a slope in the wrong place shows.
            for (depth, layer) in network.layers().enumerate() {
                for output in 0..layer.outputs {
                    let cells = (0..=layer.inputs).map(|input| (layer.position(input, output), noise(input + 1)));
                    let sum: f32 = cells.map(|((row, lane), weight)| layer.gradient[row][lane] * weight).sum();
                    let expected = golden[name]["sums"][depth][output].as_f64().unwrap();
                    assert!((f64::from(sum) - expected).abs() < 1e-4, "{name} {depth} {output}: {sum}, not {expected}");
                }
            }
        }
    }

    #[test]
    #[ignore = "it needs the trainers optimised; .ci/extended runs it"]
    fn all_machines_give_the_same_bits() {
        crate::neural::require_optimised().unwrap();
        with_images(|images, architecture| {
            let weights = || {
                let mut rng = Seed::of(["bits"]).rng();
                let mut network = Network::new(images, architecture, Normalisation::Measured, SETTING, &mut rng);
                super::epochs::accuracies(&mut network, 9..12, SETTING, RECIPE, &mut rng);
                network.layers().flat_map(|layer| layer.weights.to_vec()).collect::<Vec<_>>()
            };
            let best = weights();
            assert!(best == Vectors::Avx2.run(weights) && best == Vectors::Portable.run(weights));
        });
    }
}
