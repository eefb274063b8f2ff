//! What a metric of stored predictions is.

use calibo_base::Result;

/// A score of the Gaussian predictions N(`mean`, `sd`²) of the test set's values `y`.
pub trait Metric: Send + Sync {
    fn of(&self, y: &[f64], mean: &[f64], sd: &[f64]) -> Result<f64>;
}
