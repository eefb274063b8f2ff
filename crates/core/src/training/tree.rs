//! A classification tree, on `linfa-trees`. It breaks ties in hash-map order, so two runs can differ.

use calibo_base::{Error, Result};
use linfa::{
    Dataset,
    traits::{Fit, Predict},
};
use linfa_trees::{DecisionTree, SplitQuality};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::examples::Examples;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    Gini,
    Entropy,
}

pub struct Setting {
    pub criterion: Criterion,
    pub depth: usize,
    /// The fewest rows in a leaf, and in a node that is split.
    pub leaf_size: usize,
    pub split_size: usize,
}

pub fn accuracy(training: &Examples, validation: &Examples, setting: &Setting) -> Result<f64> {
    let quality = match setting.criterion {
        Criterion::Gini => SplitQuality::Gini,
        Criterion::Entropy => SplitQuality::Entropy,
    };
    let tree = DecisionTree::params()
        .split_quality(quality)
        .max_depth(Some(setting.depth))
        .min_weight_leaf(setting.leaf_size as f32)
        .min_weight_split(setting.split_size as f32)
        .fit(&Dataset::new(training.features.clone(), Array1::from(training.classes.clone())))
        .map_err(|cause| Error::failure(format!("the decision tree failed: {cause}")))?;
    let predicted: Array1<usize> = tree.predict(&validation.features);
    Ok(predicted.iter().zip(&validation.classes).filter(|(ours, truth)| ours == truth).count() as f64
        / predicted.len() as f64)
}
