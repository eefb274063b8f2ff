//! Several networks of one shape, predicting by their mean and SD.

use calibo_base::Result;
use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};
use rand::RngExt;

use super::{
    forward::{self, Activations, VECTORS},
    shape::{Shape, Weights},
};
use crate::{
    numeric::{
        Points, Rng,
        simd::{each, is_wide, vectorized},
    },
    surrogate::{Posterior, Prediction},
};

pub(in crate::surrogate) struct Committee {
    pub shape: Shape,
    pub members: Vec<Weights>,
    /// Added to the members' SD.
    pub noise_sd: f64,
}

impl Posterior for Committee {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let [mean, sd] = self.moments(&self.members, points)?;
        Ok(Prediction::new(mean, sd.into_iter().map(|sd| sd + self.noise_sd).collect()))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        let member = rng.random_range(0..self.members.len());
        let [values, _] = self.moments(&self.members[member..=member], points)?;
        Ok(Some(values))
    }
}

impl Committee {
    /// The mean and population SD of the members' outputs.
    fn moments(&self, members: &[Weights], points: &Points) -> Result<[Vec<f64>; 2]> {
        points.check_dim(self.shape.dim())?;
        Ok(vectorized!(simd => moments(simd, &self.shape, members, points)))
    }
}

#[inline(always)]
fn moments<S: Simd>(simd: S, shape: &Shape, members: &[Weights], points: &Points) -> [Vec<f64>; 2] {
    if const { is_wide::<S>() } {
        sweep::<S, 4>(simd, shape, members, points)
    } else {
        sweep::<S, 1>(simd, shape, members, points)
    }
}

/// Works through the points, a strip at a time.
#[inline(always)]
fn sweep<S: Simd, const WIDTH: usize>(simd: S, shape: &Shape, members: &[Weights], points: &Points) -> [Vec<f64>; 2] {
    let dim = points.dim();
    let zeros = [f32x16::splat(simd, 0.0); VECTORS];
    let mut activations = Activations::new(simd, shape);
    let mut x = vec![zeros; dim];
    let mut outputs = vec![zeros; members.len()];
    let [mut mean, mut sd] = [(); 2].map(|()| Vec::with_capacity(points.count() + 16 * VECTORS));
    for blocks in points.singles().chunks(VECTORS * dim) {
        forward::load(simd, blocks, dim, &mut x);
        for (output, weights) in outputs.iter_mut().zip(members) {
            *output = activations.pass::<WIDTH, false>(simd, shape, weights, &x, blocks.len() / dim);
        }
        // Summing differences from the first member keeps a small SD accurate in single precision.
        let origin = outputs[0];
        let [mut sums, mut squares] = [zeros; 2];
        for output in &outputs {
            let differences = each!(i in VECTORS => output[i] - origin[i]);
            sums = each!(i in VECTORS => sums[i] + differences[i]);
            squares = each!(i in VECTORS => differences[i].mul_add_precise(differences[i], squares[i]));
        }
        let share = (members.len() as f32).recip();
        for i in 0..VECTORS {
            let offset = sums[i] * share;
            let centre = origin[i] + offset;
            let spread = (squares[i] * share - offset * offset).abs().sqrt();
            mean.extend_from_slice(&each!(lane in 16 => f64::from(centre[lane])));
            sd.extend_from_slice(&each!(lane in 16 => f64::from(spread[lane])));
        }
    }
    mean.truncate(points.count());
    sd.truncate(points.count());
    [mean, sd]
}
