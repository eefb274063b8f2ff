//! The list of surrogates.

use super::{Bnn, BnnSmall, DeepEnsemble, Gp, RandomForest, Surrogate};
use crate::component::Registry;

/// The built-in surrogates.
pub fn surrogates() -> Registry<dyn Surrogate> {
    Registry::<dyn Surrogate>::of("surrogate")
        .with(|model: Gp| Box::new(model))
        .with(|model: DeepEnsemble| Box::new(model))
        .with(|model: RandomForest| Box::new(model))
        .with(|model: BnnSmall| Box::new(model))
        .with(|model: Bnn| Box::new(model))
}
