//! Several networks of one shape, predicting by their mean and SD.

use calibo_base::Result;
use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};
use rand::RngExt;

use super::{
    forward::{self, Blocks},
    shape::Shape,
};
use crate::{
    numeric::{Points, Rng, simd::vectorized},
    surrogate::{Posterior, Prediction},
};

/// Every member processes this many blocks before the next are loaded, so that they stay in the L1 cache.
const BLOCKS_AT_ONCE: usize = 8;

pub(in crate::surrogate) struct Committee {
    pub shape: Shape,
    pub members: Vec<Vec<f32>>,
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
    fn moments(&self, members: &[Vec<f32>], points: &Points) -> Result<[Vec<f64>; 2]> {
        points.check_dim(self.shape.dim())?;
        Ok(vectorized!(simd => sweep(simd, &self.shape, members, points)))
    }
}

/// The mean and population SD of the members' outputs.
#[inline(always)]
fn sweep<S: Simd>(simd: S, shape: &Shape, members: &[Vec<f32>], points: &Points) -> [Vec<f64>; 2] {
    let dim = points.dim();
    let zero = f32x16::splat(simd, 0.0);
    let inner = &shape.hidden[..shape.hidden.len() - 1];
    let widths = [dim].into_iter().chain(inner.iter().map(|layer| layer.units()));
    let mut layers: Vec<Blocks<S>> = widths.map(|width| Blocks::new(simd, BLOCKS_AT_ONCE, width)).collect();
    let [mut mean, mut sd] = [(); 2].map(|()| Vec::with_capacity(points.count() + 16 * BLOCKS_AT_ONCE));
    for chunk in points.singles().chunks(BLOCKS_AT_ONCE * dim) {
        layers[0].load(simd, chunk, dim);
        // Summing differences from the first member keeps a small SD accurate in single precision.
        let (mut totals, mut outputs) = ([[zero; 3]; BLOCKS_AT_ONCE], [zero; BLOCKS_AT_ONCE]);
        for (member, weights) in members.iter().enumerate() {
            for (depth, &layer) in inner.iter().enumerate() {
                let (below, above) = layers.split_at_mut(depth + 1);
                forward::hidden(simd, layer, weights, &below[depth], &mut above[0]);
            }
            forward::output(simd, shape, weights, &layers[inner.len()], &mut outputs);
            for (&output, [origin, sum, squares]) in outputs.iter().zip(&mut totals) {
                if member == 0 {
                    *origin = output;
                }
                let difference = output - *origin;
                *sum += difference;
                *squares = difference.mul_add_precise(difference, *squares);
            }
        }
        let share = (members.len() as f32).recip();
        for &[origin, sum, squares] in &totals {
            let offset = sum * share;
            mean.extend((*(origin + offset)).map(f64::from));
            sd.extend((*(squares * share - offset * offset).abs().sqrt()).map(f64::from));
        }
    }
    mean.truncate(points.count());
    sd.truncate(points.count());
    [mean, sd]
}
