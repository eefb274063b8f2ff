//! The first experiments, which are chosen before there is anything to fit.

use ndarray::{ArrayView1, ArrayView2};

/// This many of the typical points represent them all.
const SAMPLE: usize = 200;

/// Picks up to `count` rows of `candidates`, which are in random order, as greedy support points (Mak and Joseph 2018).
/// Each pick lies near the `typical` points, and far from the points that are `taken` already.
pub(super) fn space_filling(
    candidates: ArrayView2<f64>,
    typical: ArrayView2<f64>,
    taken: ArrayView2<f64>,
    count: usize,
) -> Vec<usize> {
    let columns: Vec<Vec<f64>> = candidates.columns().into_iter().map(|column| column.to_vec()).collect();
    // The sum of the legs spreads the picks over each input alone, and the straight distance over all at once.
    let add_distances = |sums: &mut [f64], from: ArrayView1<f64>| {
        let mut squares = vec![0.0; sums.len()];
        for (column, &origin) in columns.iter().zip(from) {
            for ((sum, square), x) in sums.iter_mut().zip(&mut squares).zip(column) {
                *sum += (x - origin).abs();
                *square += (x - origin) * (x - origin);
            }
        }
        sums.iter_mut().zip(squares).for_each(|(sum, square)| *sum += f64::sqrt(square));
    };
    let mut open = Vec::from_iter(0..candidates.nrows());
    let sample = typical.nrows().min(SAMPLE);
    let mut to_typical = vec![0.0; open.len()];
    typical.outer_iter().take(sample).for_each(|row| add_distances(&mut to_typical, row));
    let mut to_taken = vec![0.0; open.len()];
    taken.outer_iter().for_each(|row| add_distances(&mut to_taken, row));
    let mut picks = Vec::new();
    while picks.len() < count {
        let size = (taken.nrows() + picks.len() + 1) as f64;
        let merit = |row: usize| to_taken[row] / size - to_typical[row] / sample as f64;
        let Some(&pick) = open.iter().max_by(|&&a, &&b| merit(a).total_cmp(&merit(b))) else { break };
        open.retain(|&row| candidates.row(row) != candidates.row(pick));
        add_distances(&mut to_taken, candidates.row(pick));
        picks.push(pick);
    }
    picks
}
