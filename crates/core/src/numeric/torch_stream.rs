//! The normals of PyTorch's generator, with which Foldager et al. made the GP's Thompson draws.

use std::f64::consts::TAU;

use rand_mt::Mt;

const BLOCK: usize = 16;

/// `torch.randn(count, dtype=torch.double)` after `torch.manual_seed(seed)`. For fewer than 16 numbers PyTorch has
/// another method, and these are the first of 16.
pub fn normals(seed: u32, count: usize) -> Vec<f64> {
    let mut twister = Mt::new(seed);
    let mut uniform = || {
        let high = u64::from(twister.next_u32());
        let bits = high << 32 | u64::from(twister.next_u32());
        (bits % (1 << 53)) as f64 / (1u64 << 53) as f64
    };
    let mut values: Vec<f64> = (0..count.max(BLOCK)).map(|_| uniform()).collect();
    values.as_chunks_mut().0.iter_mut().for_each(box_muller);
    if let Some(last) = values.last_chunk_mut().filter(|_| count > BLOCK && !count.is_multiple_of(BLOCK)) {
        last.fill_with(uniform);
        box_muller(last);
    }
    values.truncate(count);
    values
}

/// The first half of the uniforms gives the radii, and the second half the angles.
fn box_muller(block: &mut [f64; BLOCK]) {
    let (firsts, seconds) = block.split_at_mut(BLOCK / 2);
    for (first, second) in firsts.iter_mut().zip(seconds) {
        let radius = (-2.0 * libm::log(1.0 - *first)).sqrt();
        let (sine, cosine) = libm::sincos(TAU * *second);
        (*first, *second) = (radius * cosine, radius * sine);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    #[test]
    fn the_normals_are_pytorchs() {
        let golden: Value = serde_json::from_str(include_str!("../../../../tests/golden/authors_draws.json")).unwrap();
        for case in golden["torch_normals"].as_array().unwrap() {
            let ours = super::normals(case["seed"].as_u64().unwrap() as u32, case["count"].as_u64().unwrap() as usize);
            let [first, last] = ["first", "last"].map(|end| from_value::<Vec<f64>>(case[end].clone()).unwrap());
            let mut pairs = ours.iter().zip(&first).chain(ours.iter().rev().zip(last.iter().rev()));
            assert!(pairs.all(|(ours, theirs)| (ours - theirs).abs() < 1e-12), "{}", case["seed"]);
        }
    }
}
