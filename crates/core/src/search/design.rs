//! The first experiments, which are chosen before there is anything to fit.

use ndarray::{ArrayView1, ArrayView2};
use rand::seq::SliceRandom;

use crate::numeric::Rng;

/// At most this many candidates are sampled to represent them all.
const SAMPLE: usize = 200;

/// Picks up to `count` of the `open` rows of `x` as greedy support points (Mak and Joseph 2018). Each pick lies near
/// the other candidates, and far from the rows that are `taken` already.
pub(super) fn space_filling(
    x: ArrayView2<f64>,
    mut open: Vec<usize>,
    taken: &[usize],
    count: usize,
    rng: &mut Rng,
) -> Vec<usize> {
    let add_distances = |sums: &mut [f64], from: usize| {
        let distance =
            |row: ArrayView1<f64>| row.iter().zip(x.row(from)).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt();
        sums.iter_mut().zip(x.outer_iter()).for_each(|(sum, row)| *sum += distance(row));
    };
    open.shuffle(rng);
    let sample = open.len().min(SAMPLE);
    let mut to_candidates = vec![0.0; x.nrows()];
    open[..sample].iter().for_each(|&row| add_distances(&mut to_candidates, row));
    let mut to_taken = vec![0.0; x.nrows()];
    taken.iter().for_each(|&row| add_distances(&mut to_taken, row));
    let mut picks = Vec::new();
    while picks.len() < count {
        let size = (taken.len() + picks.len() + 1) as f64;
        let merit = |row: usize| to_taken[row] / size - to_candidates[row] / sample as f64;
        let Some(&pick) = open.iter().max_by(|&&a, &&b| merit(a).total_cmp(&merit(b))) else { break };
        open.retain(|&row| x.row(row) != x.row(pick));
        add_distances(&mut to_taken, pick);
        picks.push(pick);
    }
    picks
}
