//! The operation `scaling_simulation`.

use calibo_base::{
    Result,
    component::Component,
    settings::within,
    table::{Table, Values},
};
use calibo_core::{
    calibration::{GaussianModel, Levels},
    numeric::{
        Seed, normal,
        summary::{max, mean, mean_and_sd},
    },
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{span::Span, table_files};

/// How a calibration curve's SD, and a perfect model's error, fall with the sample size.
///
/// Ports: none.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScalingSimulation {
    /// How many models are drawn, with μ ~ N(0, 1) and ln σ ~ N(1, 1).
    models: usize,
    sizes: Vec<usize>,
    /// How many curves are simulated for each model and size.
    samples: usize,
    levels: Span,
    /// Whether there is a row for each size and model, rather than for each size.
    #[serde(default)]
    by_model: bool,
}

impl Component for ScalingSimulation {
    const NAME: &'static str = "scaling_simulation";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.levels.check("levels")?;
        within("models", self.models, 1..=100_000)?;
        within("samples", self.samples, 2..=100_000)?;
        self.sizes.iter().try_for_each(|&size| within("sizes", size, 1..=1_000_000))
    }
}

impl Operation for ScalingSimulation {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let levels = Levels::new(self.levels.values())?;
        let seed = Seed::of(["scaling"]);
        let mut rng = seed.child("models").rng();
        let mut draw = |_| GaussianModel { mean: normal::draw(&mut rng), sd: libm::exp(1.0 + normal::draw(&mut rng)) };
        let models: Vec<GaussianModel> = (0..self.models).map(&mut draw).collect();
        let mut scaling = Table::default();
        for &size in &self.sizes {
            let mut rng = seed.child(size).rng();
            let mut simulate = |model: GaussianModel| model.simulate(size, self.samples, &levels, &mut rng);
            let largest: Vec<f64> = models.iter().map(|&model| max(simulate(model).sd)).collect();
            let errors: Vec<f64> = models.iter().map(|_| simulate(GaussianModel { mean: 0.0, sd: 1.0 }).mse).collect();
            if self.by_model {
                let numbers = (0..self.models).map(|model| model as f64).collect();
                let columns = [
                    ("size", vec![size as f64; self.models]),
                    ("model", numbers),
                    ("largest_sd", largest),
                    ("perfect_mse", errors),
                ];
                scaling.append(&Table::new(columns.map(|(name, cells)| (name, Values::Numbers(cells))))?);
                continue;
            }
            let (largest_sd, spread) = mean_and_sd(largest.iter().copied());
            let cells = [
                ("size", size as f64),
                ("models", self.models as f64),
                ("samples", self.samples as f64),
                ("largest_sd", largest_sd),
                ("largest_sd_spread", spread),
                ("perfect_mse", mean(errors)),
                // Propositions 1 and 2: C(p) is a binomial share.
                ("sd_bound", 0.5 / (size as f64).sqrt()),
                ("expected_mse", mean(levels.probabilities().iter().map(|p| p * (1.0 - p))) / size as f64),
            ];
            scaling.append(&table_files::row([], cells)?);
        }
        table_files::write_csv(&scaling)
    }
}
