//! CART on the squared error (Breiman et al. 1984), with leaves down to one row.

use std::ops::Range;

use rand::RngExt;

use super::tree::{Node, Tree};
use crate::{numeric::Rng, problem::Observations};

/// Grows trees on some rows of a training set, which it sorts by each input only once.
pub(super) struct Grower<'a> {
    columns: Vec<&'a [f64]>,
    y: &'a [f64],
    rows: Vec<u32>,
    sorted: Vec<Vec<u32>>,
    /// How often the current tree's sample holds each row.
    counts: Vec<f64>,
    /// The sample's rows in each input's order. A node owns the same range in all of them.
    orders: Vec<Vec<u32>>,
    inputs: Vec<usize>,
    spare: Vec<u32>,
}

struct Cut {
    input: usize,
    /// How many of the node's rows go left.
    rows: usize,
    /// Σ sum²/count over the two sides, which is largest where the squared error is least.
    gain: f64,
}

impl<'a> Grower<'a> {
    pub fn new(data: &'a Observations, rows: impl Iterator<Item = usize>) -> Self {
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let columns: Vec<&[f64]> = (0..data.x().dim()).map(|input| data.x().column(input)).collect();
        let sort = |column: &&[f64]| {
            let mut sorted = rows.clone();
            sorted.sort_by(|&a, &b| column[a as usize].total_cmp(&column[b as usize]));
            sorted
        };
        let sorted: Vec<Vec<u32>> = columns.iter().map(sort).collect();
        Self {
            y: data.y(),
            counts: vec![0.0; data.count()],
            orders: sorted.clone(),
            inputs: (0..columns.len()).collect(),
            spare: rows.clone(),
            columns,
            rows,
            sorted,
        }
    }

    /// A tree on a bootstrap sample, trying `features` random inputs at each node.
    pub fn bootstrap(&mut self, features: usize, depth: usize, rng: &mut Rng) -> Tree {
        self.counts.fill(0.0);
        for _ in 0..self.rows.len() {
            self.counts[self.rows[rng.random_range(0..self.rows.len())] as usize] += 1.0;
        }
        self.grow(features, depth, rng)
    }

    fn grow(&mut self, features: usize, depth: usize, rng: &mut Rng) -> Tree {
        let mut sampled = 0;
        for (order, sorted) in self.orders.iter_mut().zip(&self.sorted) {
            order.copy_from_slice(sorted);
            sampled = partition(order, &mut self.spare, |row| self.counts[row] > 0.0);
        }
        let leaf = Node { value: 0.0, threshold: 0.0, input: 0, left: 0 };
        let mut nodes = Vec::with_capacity(2 * sampled);
        nodes.push(leaf);
        let mut pending = vec![(0, 0..sampled, 0)];
        while let Some((node, range, level)) = pending.pop() {
            let rows = &self.orders[0][range.clone()];
            let first = self.y[rows[0] as usize];
            let mut count = 0.0;
            let mut sum = 0.0;
            let mut varies = false;
            for &row in rows {
                count += self.counts[row as usize];
                sum += self.counts[row as usize] * self.y[row as usize];
                varies |= self.y[row as usize] != first;
            }
            nodes[node].value = if varies { sum / count } else { first };
            if !varies || level == depth {
                continue;
            }
            let Some(Cut { input, rows, .. }) = self.best_cut(range.clone(), (count, sum), features, rng) else {
                continue;
            };
            let column = self.columns[input];
            let middle = range.start + rows;
            let left = nodes.len();
            let [below, above] = [middle - 1, middle].map(|i| column[self.orders[input][i] as usize]);
            // The midpoint of two neighbouring floats can round up to the larger.
            let threshold = Some(below.midpoint(above)).filter(|&midpoint| midpoint < above).unwrap_or(below);
            for order in &mut self.orders {
                partition(&mut order[range.clone()], &mut self.spare, |row| column[row] <= threshold);
            }
            nodes[node] = Node { threshold, input, left, ..nodes[node] };
            nodes.extend([leaf; 2]);
            pending.extend([(left + 1, middle..range.end, level + 1), (left, range.start..middle, level + 1)]);
        }
        Tree { nodes }
    }

    /// Tries inputs in random order: `features` of them, and more only while all are constant, as
    /// scikit-learn does. The first of equal cuts wins.
    fn best_cut(
        &mut self,
        range: Range<usize>,
        (count, sum): (f64, f64),
        features: usize,
        rng: &mut Rng,
    ) -> Option<Cut> {
        let mut best = Cut { input: 0, rows: 0, gain: f64::NEG_INFINITY };
        for tried in 0..self.inputs.len() {
            if tried >= features && best.rows > 0 {
                break;
            }
            let chosen = rng.random_range(tried..self.inputs.len());
            self.inputs.swap(tried, chosen);
            let input = self.inputs[tried];
            let column = self.columns[input];
            let mut left_count = 0.0;
            let mut left_sum = 0.0;
            for (i, pair) in self.orders[input][range.clone()].windows(2).enumerate() {
                let (row, next) = (pair[0] as usize, pair[1] as usize);
                left_count += self.counts[row];
                left_sum += self.counts[row] * self.y[row];
                let right_sum = sum - left_sum;
                let gain = left_sum * left_sum / left_count + right_sum * right_sum / (count - left_count);
                if gain > best.gain && column[row] < column[next] {
                    best = Cut { input, rows: i + 1, gain };
                }
            }
        }
        (best.rows > 0).then_some(best)
    }
}

/// Moves the rows that `go_first` to the front, keeping both groups in order, and counts them.
fn partition(rows: &mut [u32], spare: &mut [u32], go_first: impl Fn(usize) -> bool) -> usize {
    let mut kept = 0;
    for i in 0..rows.len() {
        let row = rows[i];
        (rows[kept], spare[i - kept]) = (row, row);
        kept += usize::from(go_first(row as usize));
    }
    for (row, &moved) in rows[kept..].iter_mut().zip(&*spare) {
        *row = moved;
    }
    kept
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::RngExt;
    use smartcore::{
        linalg::basic::matrix::DenseMatrix,
        tree::decision_tree_regressor::{DecisionTreeRegressor, DecisionTreeRegressorParameters},
    };

    use super::{Grower, Observations};
    use crate::numeric::Seed;

    /// In small nodes several inputs can give equally good cuts, so two correct trees may differ at new points.
    /// Trees of one input are therefore compared at new points, and trees of several on the training rows.
    #[test]
    fn trees_agree_with_smartcore() {
        for (dim, depth) in [(1, 3), (1, 30), (4, 2), (4, 4), (4, 30)] {
            let mut rng = Seed::of([dim, depth]).rng();
            let x = Array2::from_shape_simple_fn((60, dim), || rng.random::<f64>());
            let y: Vec<f64> = x.outer_iter().map(|x| (5.0 * x.sum()).sin() + rng.random::<f64>()).collect();
            let query = if dim == 1 { Array2::from_shape_simple_fn((200, 1), || rng.random()) } else { x.clone() };
            let data = Observations::new(x.clone(), y.clone()).unwrap();
            let mut grower = Grower::new(&data, 0..60);
            grower.counts = (0..60).map(|row| if dim == 1 { (row % 3) as f64 } else { (1 + row % 3) as f64 }).collect();
            let sample: Vec<usize> = (0..60).flat_map(|row| vec![row; grower.counts[row] as usize]).collect();

            let matrix =
                |x: &Array2<f64>| DenseMatrix::from_2d_vec(&x.outer_iter().map(|row| row.to_vec()).collect()).unwrap();
            // smartcore counts the root as a level.
            let settings =
                DecisionTreeRegressorParameters::default().with_max_depth(depth as u16 + 1).with_min_samples_split(1);
            let sampled_y: Vec<f64> = sample.iter().map(|&row| y[row]).collect();
            let oracle =
                DecisionTreeRegressor::fit(&matrix(&x.select(ndarray::Axis(0), &sample)), &sampled_y, settings)
                    .unwrap();
            let expected = oracle.predict(&matrix(&query)).unwrap();

            let shallow = grower.grow(dim, depth, &mut rng);
            let deep = grower.grow(dim, 30, &mut rng);
            for (x, theirs) in query.outer_iter().zip(expected) {
                let ours = shallow.path(|input| x[input]).last().unwrap().value;
                assert!((ours - theirs).abs() < 1e-9, "{dim} inputs, depth {depth}: {ours} against {theirs}");
                assert!((deep.path(|input| x[input]).take(depth + 1).last().unwrap().value - ours).abs() < 1e-9);
            }
        }
    }
}
