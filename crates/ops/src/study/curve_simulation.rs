//! The operation `curve_simulation`.

use calibo_base::{
    Result,
    component::Component,
    settings::{positive, within},
    table::{Table, Values},
};
use calibo_core::{
    calibration::{GaussianModel, Levels},
    numeric::Seed,
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{span::Span, table_files};

/// Calibration curves of Gaussian models on samples from N(0, 1).
///
/// Ports: none.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CurveSimulation {
    models: Vec<Model>,
    sizes: Vec<usize>,
    /// How many curves are simulated for each model and size.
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
        let levels = Levels::new(self.levels.values())?;
        let mut curves = Table::default();
        let rows = levels.probabilities().len();
        for &Model { ref label, mean, sd } in &self.models {
            for &size in &self.sizes {
                let model = GaussianModel { mean, sd };
                let mut rng = Seed::of([mean, sd]).child(size).rng();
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
        table_files::write_csv(&curves)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Model {
    label: String,
    mean: f64,
    sd: f64,
}
