//! Thompson sampling as Foldager et al.'s code does it for the GP: μ + L·z over the rows left in the pool, in their
//! order, where L is the Cholesky factor of their covariance.

use calibo_base::{Error, Result, component::Component, settings::within};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::{Acquisition, AcquisitionContext};
use crate::{
    numeric::{Points, Rng, normal, torch_stream},
    surrogate::Spread,
};

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CholeskyThompson {
    /// How many of L's columns are kept. The whole factor of 5,000 rows would take a second at every step. Each later
    /// row gets its own z for the variance that these columns leave, so the draw is an approximation.
    columns: usize,
    /// If set, z is what PyTorch draws from this seed, and so is the same at every step.
    torch_seed: Option<u32>,
}

impl Default for CholeskyThompson {
    fn default() -> Self {
        Self { columns: 256, torch_seed: None }
    }
}

impl Component for CholeskyThompson {
    const NAME: &'static str = "ts-cholesky";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("columns", self.columns, 0..=5000)
    }
}

impl Acquisition for CholeskyThompson {
    fn scores(&self, context: &AcquisitionContext, rng: &mut Rng) -> Result<Vec<f64>> {
        let posterior = context.posterior.sampled_model().unwrap_or(context.posterior);
        let is_left = |&row: &usize| context.available.is_none_or(|available| available[row]);
        let rows: Vec<usize> = (0..context.candidates.count()).filter(is_left).collect();
        let points = Points::new(context.candidates.rows().select(Axis(0), &rows));
        let normals = match self.torch_seed {
            Some(seed) => torch_stream::normals(seed, rows.len()),
            None => rows.iter().map(|_| normal::draw(rng)).collect(),
        };
        let correlated = posterior
            .correlate(&points, &normals, self.columns)?
            .ok_or_else(|| Error::input("`ts-cholesky` needs the paper's GP").hint("choose `ts` for this surrogate"))?;
        let [means, sds] = posterior.mean_and_spread(&points, Spread::Plain)?;
        let mut scores = vec![f64::NEG_INFINITY; context.candidates.count()];
        for (place, row) in rows.into_iter().enumerate() {
            scores[row] = -(means[place] + sds[place] * correlated[place]);
        }
        Ok(scores)
    }
}
