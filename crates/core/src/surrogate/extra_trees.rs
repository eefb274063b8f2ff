//! Extremely randomised trees (Geurts et al. 2006), whose predictive is the distribution over the trees.

use calibo_base::{Error, Result, component::Component, settings::within};
use ndarray::Array2;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use smartcore::{
    ensemble::extra_trees_regressor::{ExtraTreesRegressor, ExtraTreesRegressorParameters},
    error::Failed,
    linalg::basic::matrix::DenseMatrix,
};

use super::{FitSeeds, Posterior, Prediction, Surrogate};
use crate::{
    numeric::{Points, Rng, normal, summary::mean_and_sd},
    problem::Observations,
};

/// Trees that each take the best of one random split per input, grown on all the observations.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExtraTrees {
    /// How many trees there are, 30 by default.
    pub trees: usize,
    /// The fewest observations in a leaf, 1 by default.
    pub leaf_size: usize,
}

impl Default for ExtraTrees {
    fn default() -> Self {
        Self { trees: 30, leaf_size: 1 }
    }
}

impl Component for ExtraTrees {
    const NAME: &'static str = "ert";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("trees", self.trees, 2..=1000)?;
        within("leaf_size", self.leaf_size, 1..=1000)
    }
}

/// smartcore shows only a forest's mean, so each tree is a forest of one.
type Tree = ExtraTreesRegressor<f64, f64, DenseMatrix<f64>, Vec<f64>>;

struct Trees(Vec<Tree>);

fn failure(cause: Failed) -> Error {
    Error::failure(format!("the trees failed: {cause}"))
}

fn matrix(points: &Points) -> Result<DenseMatrix<f64>> {
    DenseMatrix::new(points.count(), points.dim(), points.rows().iter().copied().collect(), false).map_err(failure)
}

impl Surrogate for ExtraTrees {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let (x, y, mut rng) = (matrix(data.x())?, data.y().to_vec(), seeds.step.rng());
        let settings = ExtraTreesRegressorParameters::default().with_n_trees(1).with_m(data.x().dim());
        let settings = settings.with_min_samples_leaf(self.leaf_size);
        let grow = |_| Tree::fit(&x, &y, settings.clone().with_seed(rng.random())).map_err(failure);
        Ok(Box::new(Trees((0..self.trees).map(grow).collect::<Result<_>>()?)))
    }
}

impl Trees {
    /// A row for each point and a column for each tree.
    fn votes(&self, points: &Points) -> Result<Array2<f64>> {
        let x = matrix(points)?;
        let each = self.0.iter().map(|tree| tree.predict(&x).map_err(failure)).collect::<Result<Vec<_>>>()?;
        Ok(Array2::from_shape_fn((points.count(), each.len()), |(point, tree)| each[tree][point]))
    }
}

impl Posterior for Trees {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let (mean, sd) = self.votes(points)?.outer_iter().map(|votes| mean_and_sd(votes.iter().copied())).unzip();
        Ok(Prediction::new(mean, sd))
    }

    fn is_gaussian(&self) -> bool {
        false
    }

    /// The i-th of n trees lies at the level (i − ½)/n. No tree predicts below the best observation, which would leave
    /// nothing for expected improvement, so beyond the outer trees the tails are a normal's with the trees' SD.
    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        let count = self.0.len() as f64;
        let edge = -normal::quantile(0.5 / count);
        let places = Vec::from_iter(levels.iter().map(|&level| {
            let (place, z) = ((level * count - 0.5).clamp(0.0, count - 1.0), normal::quantile(level));
            (place as usize, place.ceil() as usize, place.fract(), z - z.clamp(-edge, edge))
        }));
        let mut quantiles = Array2::zeros((points.count(), levels.len()));
        for (votes, mut row) in self.votes(points)?.outer_iter().zip(quantiles.outer_iter_mut()) {
            let mut votes = votes.to_vec();
            votes.sort_unstable_by(f64::total_cmp);
            let sd = mean_and_sd(votes.iter().copied()).1;
            for (quantile, &(below, above, share, beyond)) in row.iter_mut().zip(&places) {
                *quantile = votes[below] + share * (votes[above] - votes[below]) + beyond * sd;
            }
        }
        Ok(quantiles)
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        self.0[rng.random_range(0..self.0.len())].predict(&matrix(points)?).map(Some).map_err(failure)
    }
}
