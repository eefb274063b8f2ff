//! The CNN's two blocks of convolution, pooling and ReLU. A few images at a time go through both, to stay in the cache.

use super::{
    dense::Dense,
    first_convolution::{self as first, TAPS},
    machine::on_best_machine,
    matrix::{Aligned, Matrix},
    second_convolution::{self as second, AREA, FAN_IN, FEATURES, FILTERS, GROUP},
    vector::LANES,
};

pub struct Convolutions {
    /// Each block's weights, as a layer that is applied to every patch.
    pub kernels: [Dense; 2],
    products: Aligned,
    filters: second::Filters,
    gradient: second::Gradient,
    /// The first block's output for the latest batch. `middle_slopes` is the loss's gradient in it, for one group.
    middle: Matrix,
    middle_slopes: Aligned,
}

impl Convolutions {
    /// `start` is called with the layer's fan-in, and returns each initial weight.
    pub fn new(mut start: impl FnMut(usize) -> f32) -> Self {
        Self {
            kernels: [(TAPS, LANES), (FAN_IN, FILTERS)]
                .map(|(fan_in, filters)| Dense::new(fan_in, filters, |_| start(fan_in))),
            products: Aligned::zeros(first::PRODUCTS),
            filters: second::Filters::default(),
            gradient: second::Gradient::default(),
            middle: Matrix::default(),
            middle_slopes: Aligned::zeros(GROUP * AREA),
        }
    }

    pub fn forward(&mut self, pixels: &Matrix, features: &mut Matrix) {
        self.middle.resize(pixels.rows, AREA * LANES);
        features.resize(pixels.rows, FEATURES);
        on_best_machine!(machine => self.filters.set(machine, &self.kernels[1].weights));
        let filters = on_best_machine!(machine => first::transform(machine, &self.kernels[0].weights));
        for top in (0..pixels.rows).step_by(GROUP) {
            let images = top..pixels.rows.min(top + GROUP);
            for image in images.clone() {
                let pixels = pixels.row(image);
                let middle = self.middle.vectors_mut(image);
                on_best_machine!(machine => first::forward(machine, &filters, pixels, &mut self.products, middle));
            }
            let middle = self.middle.block(images.clone());
            let features = features.block_mut(images);
            on_best_machine!(machine => self.filters.forward(machine, middle, features));
        }
    }

    /// Writes both gradients for the latest batch. `slopes` must be zero where the ReLU's output was zero.
    pub fn differentiate(&mut self, pixels: &Matrix, features: &Matrix, slopes: &Matrix) {
        let [first, second] = &mut self.kernels;
        let transposed = second.transpose();
        first.gradient.fill([0.0; LANES]);
        for top in (0..pixels.rows).step_by(GROUP) {
            let images = top..pixels.rows.min(top + GROUP);
            let blocks = [&self.middle, features, slopes].map(|matrix| matrix.block(images.clone()));
            // A high learning rate can kill every unit. All slopes are then zero, and there is nothing to add.
            if blocks[2].as_flattened().iter().all(|&slope| slope == 0.0) {
                continue;
            }
            on_best_machine!(machine => self.gradient.add(machine, transposed, blocks, &mut self.middle_slopes));
            for (image, slopes) in images.zip(self.middle_slopes.chunks_exact(AREA)) {
                let pixels = pixels.row(image);
                let middle = self.middle.vectors(image);
                on_best_machine!(machine => first::differentiate(machine, pixels, middle, slopes, &mut first.gradient));
            }
        }
        self.gradient.take(&mut second.gradient);
    }
}
