//! Regression trees and their predictions.

use calibo_base::Result;
use rand::RngExt;

use crate::{
    numeric::{Points, Rng},
    surrogate::{Posterior, Prediction},
};

#[derive(Debug, Clone, Copy)]
pub(super) struct Node {
    /// The mean objective of its rows. Inner nodes keep theirs, so that a tree can be cut at any depth.
    pub value: f64,
    pub threshold: f64,
    pub input: usize,
    /// The index of the child for x ≤ threshold, or 0 in a leaf. The other child is at `left + 1`.
    pub left: usize,
}

#[derive(Debug, Clone)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
}

impl Tree {
    /// The prediction for one point, if the tree were cut at `depth`.
    pub fn value_at(&self, points: &Points, point: usize, depth: usize) -> f64 {
        let mut node = &self.nodes[0];
        for _ in 0..depth {
            if node.left == 0 {
                break;
            }
            node = &self.nodes[node.left + usize::from(points.column(node.input)[point] > node.threshold)];
        }
        node.value
    }

    /// Predicts all points by partitioning them down the tree, which takes no branch per point.
    pub fn values(&self, points: &Points) -> Vec<f64> {
        let count = points.count();
        let mut values = vec![0.0; count];
        // A node reads its points from one buffer and leaves them, partitioned, in the other.
        let mut even: Vec<u32> = (0..count as u32).collect();
        let mut odd = vec![0; count];
        let mut pending = vec![(0, 0..count, false)];
        while let Some((node, range, is_odd)) = pending.pop() {
            let Node { value, threshold, input, left } = self.nodes[node];
            let (from, to) = if is_odd { (&odd, &mut even) } else { (&even, &mut odd) };
            let (from, to) = (&from[range.clone()], &mut to[range.clone()]);
            if left == 0 {
                from.iter().for_each(|&point| values[point as usize] = value);
                continue;
            }
            let column = points.column(input);
            let mut low = 0;
            let mut high = to.len();
            for &point in from {
                (to[low], to[high - 1]) = (point, point);
                let goes_right = usize::from(column[point as usize] > threshold);
                (low, high) = (low + 1 - goes_right, high - goes_right);
            }
            pending.push((left + 1, range.start + low..range.end, !is_odd));
            pending.push((left, range.start..range.start + low, !is_odd));
        }
        values
    }
}

pub(super) struct Forest {
    pub dim: usize,
    pub trees: Vec<Tree>,
}

impl Posterior for Forest {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        points.check_dim(self.dim)?;
        // Summing differences from the first tree makes the SD exactly zero where all trees agree.
        let mut mean = self.trees[0].values(points);
        let (mut sums, mut spread) = (vec![0.0; mean.len()], vec![0.0; mean.len()]);
        for tree in &self.trees[1..] {
            for (((value, origin), sum), squares) in
                tree.values(points).iter().zip(&mean).zip(&mut sums).zip(&mut spread)
            {
                *sum += value - origin;
                *squares += (value - origin) * (value - origin);
            }
        }
        let trees = self.trees.len() as f64;
        for ((mean, sum), spread) in mean.iter_mut().zip(sums).zip(&mut spread) {
            let offset = sum / trees;
            *mean += offset;
            *spread = (*spread / trees - offset * offset).abs().sqrt();
        }
        Ok(Prediction::new(mean, spread))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        points.check_dim(self.dim)?;
        Ok(Some(self.trees[rng.random_range(0..self.trees.len())].values(points)))
    }
}
