//! Choosing the forest's settings by cross-validation, and fitting the winner.

use std::ops::Range;

use calibo_base::{
    Result,
    component::Component,
    settings::{require, within},
};
use serde::{Deserialize, Serialize};

use super::{
    grow::Grower,
    tree::{Forest, Tree},
};
use crate::{
    numeric::{Rng, Seed, summary::mean},
    problem::Observations,
    surrogate::{Conventions, Draw, FitSeeds, Posterior, Spread, Surrogate},
};

/// Bootstrapped regression trees, with the grid that each fit chooses from. The default is the paper's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RandomForest {
    /// The numbers of trees to try.
    pub trees: Vec<usize>,
    /// The maximum depths to try.
    pub depths: Vec<usize>,
    /// Numbers of inputs to try at a node.
    pub features: Vec<Features>,
    /// The number of unshuffled cross-validation folds. A setting's score is its mean R² over them.
    pub folds: usize,
    /// Whether every fit of a run gets the same random numbers, as in the authors' code.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reseed: bool,
}

/// How many inputs a node tries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// All d inputs.
    All,
    /// ⌊√d⌋ of the d inputs.
    Sqrt,
}

impl Default for RandomForest {
    fn default() -> Self {
        Self {
            trees: vec![4, 10, 20],
            depths: vec![5, 10, 20],
            features: vec![Features::All, Features::Sqrt],
            folds: 2,
            reseed: false,
        }
    }
}

impl Component for RandomForest {
    const NAME: &'static str = "rf";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        for (key, len) in
            [("trees", self.trees.len()), ("depths", self.depths.len()), ("features", self.features.len())]
        {
            require(key, len > 0, "list at least one value")?;
        }
        self.trees.iter().try_for_each(|&trees| within("trees", trees, 1..=10_000))?;
        self.depths.iter().try_for_each(|&depth| within("depths", depth, 1..=10_000))?;
        within("folds", self.folds, 2..=1000)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Setting {
    depth: usize,
    features: usize,
    trees: usize,
}

impl Surrogate for RandomForest {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        self.check()?;
        let seed = if self.reseed { seeds.run } else { seeds.step };
        let Setting { depth, features, trees } = self.choose(data, seed);
        let mut grower = Grower::new(data, 0..data.count());
        let mut rng = seed.rng();
        let trees = (0..trees).map(|_| grower.bootstrap(features, depth, &mut rng)).collect();
        Ok(Box::new(Forest { dim: data.x().dim(), trees }))
    }

    fn conventions(&self) -> Conventions {
        Conventions::new(Spread::Sqrt, Draw::Joint)
    }
}

impl RandomForest {
    /// The first of the best settings, in scikit-learn's order: depth, then features, then trees.
    ///
    /// Settings share trees: a smaller forest is the first trees of the largest, and a shallower
    /// tree is the deepest one cut short. As with one `random_state`, tree k has the same bootstrap
    /// sample under every setting.
    fn choose(&self, data: &Observations, seed: Seed) -> Setting {
        let n = data.count();
        let dim = data.x().dim();
        let counts: Vec<usize> =
            self.features.iter().map(|&features| if features == Features::All { dim } else { dim.isqrt() }).collect();
        let mut scores: Vec<(Setting, f64)> = Vec::new();
        for (&depth, &features) in
            self.depths.iter().flat_map(|depth| counts.iter().map(move |features| (depth, features)))
        {
            scores.extend(self.trees.iter().map(|&trees| (Setting { depth, features, trees }, 0.0)));
        }
        let [most_trees, deepest] =
            [&self.trees, &self.depths].map(|values| values.iter().copied().fold(0, usize::max));
        let streams: Vec<Rng> = (0..most_trees).map(|tree| seed.child(tree).rng()).collect();
        let fold_start = |fold: usize| fold * (n / self.folds) + fold.min(n % self.folds);
        for fold in 0..if n < self.folds { 0 } else { self.folds } {
            let held_out = fold_start(fold)..fold_start(fold + 1);
            let mut grower = Grower::new(data, (0..n).filter(|row| !held_out.contains(row)));
            for (index, &features) in counts.iter().enumerate() {
                if counts[..index].contains(&features) {
                    continue;
                }
                let grow = |rng: &Rng| grower.bootstrap(features, deepest, &mut rng.clone());
                let trees: Vec<Tree> = streams.iter().map(grow).collect();
                for (&depth, by_size) in self.depths.iter().zip(r_squared(&trees, &self.depths, data, held_out.clone()))
                {
                    let matching =
                        scores.iter_mut().filter(|(setting, _)| (setting.depth, setting.features) == (depth, features));
                    matching.for_each(|(setting, score)| *score += by_size[setting.trees - 1]);
                }
            }
        }
        scores.iter().fold(scores[0], |best, &next| if next.1 > best.1 { next } else { best }).0
    }
}

/// For each depth, R² on `rows` of the first tree, of the first two, and so on. A constant fold scores 1 if it is
/// predicted exactly, and otherwise 0.
fn r_squared(trees: &[Tree], depths: &[usize], data: &Observations, rows: Range<usize>) -> Vec<Vec<f64>> {
    let y = &data.y()[rows.clone()];
    let centre = mean(y.iter().copied());
    let is_constant = y.iter().all(|&value| value == y[0]);
    let total: f64 = y.iter().map(|y| (y - centre) * (y - centre)).sum();
    let x = data.x().rows();
    let mut residuals = vec![vec![0.0; trees.len()]; depths.len()];
    let mut path = Vec::new();
    let mut errors = vec![0.0; depths.len()];
    for (row, y) in rows.zip(y) {
        let x = x.row(row);
        errors.fill(0.0);
        for (index, tree) in trees.iter().enumerate() {
            path.clear();
            path.extend(tree.path(|input| x[input]).map(|node| node.value));
            for ((error, residuals), &depth) in errors.iter_mut().zip(&mut residuals).zip(depths) {
                *error += path[depth.min(path.len() - 1)] - y;
                residuals[index] += *error * *error;
            }
        }
    }
    let score = |(residual, size): (f64, usize)| {
        if is_constant { f64::from(residual == 0.0) } else { 1.0 - residual / (size * size) as f64 / total }
    };
    residuals.into_iter().map(|by_size| by_size.into_iter().zip(1..).map(score).collect()).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::{Observations, RandomForest, Seed, Setting};

    fn choice(forest: &RandomForest, f: fn(f64) -> f64) -> Setting {
        let x = Array2::from_shape_fn((400, 1), |(i, _)| (i as f64 * 0.618_034).fract());
        let data = Observations::new(x.clone(), x.iter().map(|&x| f(x)).collect()).unwrap();
        forest.choose(&data, Seed::of([0]))
    }

    #[test]
    fn the_first_setting_wins_a_tie() {
        assert_eq!(choice(&RandomForest::default(), |_| 0.3), Setting { depth: 5, features: 1, trees: 4 });
    }

    #[test]
    fn a_wiggly_function_gets_deep_trees_and_many() {
        let forest = RandomForest { trees: vec![1, 50], depths: vec![2, 20], ..RandomForest::default() };
        assert_eq!(choice(&forest, |x| (40.0 * x).sin()), Setting { depth: 20, features: 1, trees: 50 });
    }
}
