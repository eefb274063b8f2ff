//! `curve_simulation`: calibration curves of Gaussian models on samples from N(0, 1).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{formats::tables, span::Span};
use crate::{
    calibration::{GaussianModel, Levels},
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    numeric::Seed,
    settings::{positive, within},
    table::{Table, Values},
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CurveSimulation {
    models: Vec<Model>,
    sizes: Vec<usize>,
    /// Curves for each model and size.
    samples: usize,
    levels: Span,
}

impl Component for CurveSimulation {
    const NAME: &'static str = "curve_simulation";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.levels.check("levels")?;
        within("samples", self.samples, 2..=100_000)?;
        self.sizes.iter().try_for_each(|&size| within("sizes", size, 1..=1_000_000))?;
        self.models.iter().try_for_each(|model| positive("sd", model.sd)).map_err(|error| error.under("models"))
    }
}

impl Operation for CurveSimulation {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let (levels, mut curves) = (Levels::new(self.levels.values())?, Table::default());
        let rows = levels.probabilities().len();
        for &Model { ref label, mean, sd } in &self.models {
            for &size in &self.sizes {
                let (model, mut rng) = (GaussianModel { mean, sd }, Seed::of([mean, sd]).child(size).rng());
                let spread = model.simulate(size, self.samples, &levels, &mut rng);
                curves.append(&Table::new([
                    ("model", Values::Texts(vec![label.clone(); rows])),
                    ("model_mean", Values::Numbers(vec![mean; rows])),
                    ("model_sd", Values::Numbers(vec![sd; rows])),
                    ("size", Values::Integers(vec![size as i64; rows])),
                    ("samples", Values::Integers(vec![self.samples as i64; rows])),
                    ("p", Values::Numbers(levels.probabilities().to_vec())),
                    ("curve_mean", Values::Numbers(spread.mean)),
                    ("curve_sd", Values::Numbers(spread.sd)),
                    ("expected", Values::Numbers(model.expected_curve(&levels))),
                ])?);
            }
        }
        tables::write_csv(&curves)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Model {
    label: String,
    mean: f64,
    sd: f64,
}
