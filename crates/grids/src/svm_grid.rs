//! The operation `svm_grid`.

use calibo_base::{
    Result,
    component::Component,
    settings::{require, within},
    table::{Table, Values},
};
use calibo_core::{
    problem::Scale,
    training::{examples::Examples, svm},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_ops::{span::Span, table_files};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The SVMs of one value of C, over all values of γ.
///
/// Ports: `examples`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SvmGrid {
    log_c: Span,
    /// The index of the value of `log_c` to use, from 0.
    c_index: usize,
    log_gamma: Span,
    /// The numbers of training rows to try. Giving them adds the columns `size` and `cost`.
    sizes: Option<Vec<usize>>,
}

impl Component for SvmGrid {
    const NAME: &'static str = "svm_grid";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.log_c.check("log_c")?;
        self.log_gamma.check("log_gamma")?;
        require("c_index", self.c_index < self.log_c.count, "be below the count of `log_c`")
    }
}

impl Operation for SvmGrid {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("examples")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let [training, validation] = Examples::divide(&table_files::read(inputs.one("examples")?)?)?;
        let c = libm::exp(self.log_c.values()[self.c_index]);
        let mut grid = Table::default();
        for size in self.sizes.clone().unwrap_or_else(|| vec![training.classes.len()]) {
            within("sizes", size, 2..=training.classes.len())?;
            let [training, validation] = standardised(&training, size, &validation);
            for gamma in self.log_gamma.values().into_iter().map(libm::exp) {
                let svm::Trial { accuracy, kernel_values } = svm::trial(&training, &validation, c, gamma)?;
                let fidelity = [("size", size as f64), ("cost", kernel_values as f64 / 1e6)]
                    .into_iter()
                    .filter(|_| self.sizes.is_some());
                let cells = [("c", c), ("gamma", gamma)].into_iter().chain(fidelity).chain([("accuracy", accuracy)]);
                grid.append(&Table::new(cells.map(|(name, cell)| (name, Values::Numbers(vec![cell]))))?);
            }
        }
        table_files::pass_on(&grid, &[])
    }
}

/// The first `size` training rows and all validation rows, standardised on the former.
fn standardised(training: &Examples, size: usize, validation: &Examples) -> [Examples; 2] {
    let first = |examples: &Examples, rows: usize| examples.select(&(0..rows).collect::<Vec<_>>());
    let mut both = [first(training, size), first(validation, validation.classes.len())];
    for feature in 0..training.features.ncols() {
        let scale = Scale::of(&both[0].features.column(feature).to_vec());
        both.iter_mut()
            .for_each(|examples| examples.features.column_mut(feature).mapv_inplace(|value| scale.apply(value)));
    }
    both
}
