//! Regression trees and their predictions.

use calibo_base::Result;
use fearless_simd::{Select, Simd, SimdBase, i16x32};
use rand::RngExt;

use crate::{
    numeric::{
        Points, Rng,
        ranks::{Ranked, Ranks},
        simd::{each, vectorized},
    },
    surrogate::{Posterior, Prediction},
};

/// A tree with more leaves is quicker to walk, point by point, than to sweep.
const MOST_SWEPT_LEAVES: usize = 256;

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
    /// The nodes on the way from the root to the leaf of the point whose inputs are `x`.
    pub fn path(&self, x: impl Fn(usize) -> f64) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.nodes.first(), move |node| {
            (node.left != 0).then(|| &self.nodes[node.left + usize::from(x(node.input) > node.threshold)])
        })
    }

    /// The tree as a list of forks for the points of `section`, or `None` if it has too many leaves.
    fn sweep(&self, section: &Ranked) -> Option<Sweep> {
        if self.nodes.len() >= 2 * MOST_SWEPT_LEAVES {
            return None;
        }
        let mut sweep = Sweep { forks: Vec::with_capacity(self.nodes.len() / 2), values: [0.0; MOST_SWEPT_LEAVES] };
        let mut leaves = 0;
        // A right child comes with the fork that leads to it.
        let mut pending = vec![(0, None)];
        while let Some((node, fork)) = pending.pop() {
            let Node { value, threshold, input, left } = self.nodes[node];
            if let Some(fork) = fork {
                let fork: &mut Fork = &mut sweep.forks[fork];
                fork.right = leaves;
            }
            if left == 0 {
                sweep.values[leaves as usize] = value;
                leaves += 1;
                continue;
            }
            pending.extend([(left + 1, Some(sweep.forks.len())), (left, None)]);
            sweep.forks.push(Fork { input, last_left: section.last_within(input, threshold), left: leaves, right: 0 });
        }
        Some(sweep)
    }
}

/// A tree that sends a whole block of points to their leaves at once, without a branch. Leaves are numbered from left
/// to right, and each point holds the number of the leftmost leaf that it can still reach.
struct Sweep {
    /// The inner nodes, each before its children.
    forks: Vec<Fork>,
    values: [f64; MOST_SWEPT_LEAVES],
}

struct Fork {
    input: usize,
    /// The highest rank that goes left.
    last_left: i16,
    /// The leftmost leaf on each side.
    left: i16,
    right: i16,
}

impl Sweep {
    #[inline(always)]
    fn predict<S: Simd>(&self, simd: S, block: &[Ranks], values: &mut [f64; Ranked::BLOCK_POINTS]) {
        let mut leaves = [i16x32::splat(simd, 0); 4];
        for fork in &self.forks {
            let ranks = &block[fork.input];
            let right = i16x32::splat(simd, fork.right);
            leaves = each!(i in 4 => {
                let goes_right = i16x32::load_array(simd, ranks[i]).simd_gt(fork.last_left);
                (leaves[i].simd_eq(fork.left) & goes_right).select(right, leaves[i])
            });
        }
        for (value, &leaf) in values.iter_mut().zip(each!(i in 4 => *leaves[i]).as_flattened()) {
            *value = self.values[usize::from(leaf as u8)];
        }
    }
}

/// The mean and population SD of the trees' predictions.
fn moments(trees: &[Tree], points: &Points) -> [Vec<f64>; 2] {
    const BLOCK: usize = Ranked::BLOCK_POINTS;
    let x = points.rows();
    let share = (trees.len() as f64).recip();
    let [mut means, mut sds] = [(); 2].map(|()| Vec::with_capacity(points.count() + BLOCK));
    for section in points.ranked() {
        let sweeps: Vec<Option<Sweep>> = trees.iter().map(|tree| tree.sweep(section)).collect();
        vectorized!(simd => for block in section.blocks.chunks_exact(points.dim()) {
            let [mut values, mut origins, mut sums, mut squares] = [[0.0; BLOCK]; 4];
            for (index, (tree, sweep)) in trees.iter().zip(&sweeps).enumerate() {
                match sweep {
                    Some(sweep) => sweep.predict(simd, block, &mut values),
                    None => for (value, row) in values.iter_mut().zip(means.len()..points.count()) {
                        *value = tree.path(|input| x[[row, input]]).fold(0.0, |_, node| node.value);
                    },
                }
                // Summing differences from the first tree makes the SD exactly zero where all trees agree.
                if index == 0 {
                    origins = values;
                }
                for i in 0..BLOCK {
                    let difference = values[i] - origins[i];
                    sums[i] += difference;
                    squares[i] = difference.mul_add(difference, squares[i]);
                }
            }
            for i in 0..BLOCK {
                let offset = sums[i] * share;
                origins[i] += offset;
                squares[i] = (squares[i] * share - offset * offset).abs().sqrt();
            }
            means.extend_from_slice(&origins);
            sds.extend_from_slice(&squares);
        });
    }
    means.truncate(points.count());
    sds.truncate(points.count());
    [means, sds]
}

pub(super) struct Forest {
    pub dim: usize,
    pub trees: Vec<Tree>,
}

impl Posterior for Forest {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        points.check_dim(self.dim)?;
        let [mean, sd] = moments(&self.trees, points);
        Ok(Prediction::new(mean, sd))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        points.check_dim(self.dim)?;
        let tree = rng.random_range(0..self.trees.len());
        let [values, _] = moments(&self.trees[tree..=tree], points);
        Ok(Some(values))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::RngExt;

    use super::{Points, moments};
    use crate::{numeric::Seed, problem::Observations, surrogate::forest::grow::Grower};

    /// The inputs take few values, so many points lie exactly on a threshold. The larger tree is too large to sweep.
    #[test]
    fn a_sweep_finds_the_leaf_that_a_walk_finds() {
        let mut rng = Seed::of(["sweep"]).rng();
        for rows in [1, 60, 900] {
            let x = Array2::from_shape_simple_fn((rows, 3), || 2.0 * f64::from(rng.random_range(-9..9)));
            let data = Observations::new(x, (0..rows).map(|_| rng.random()).collect()).unwrap();
            let tree = Grower::new(&data, 0..rows).bootstrap(3, 30, &mut rng);
            let query = Array2::from_shape_simple_fn((9000, 3), || f64::from(rng.random_range(-20..20)));
            let walked = query.outer_iter().map(|x| tree.path(|input| x[input]).last().unwrap().value);
            assert!(walked.eq(moments(std::slice::from_ref(&tree), &Points::new(query.clone()))[0].clone()));
        }
    }
}
