//! The operation `matrix_field`.

use calibo_base::{
    Result,
    component::Component,
    settings::positive,
    table::{Table, Values},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_table::read::{self, Header, Options};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// A file of bare numbers, as a table of `x`, `y` and the value there.
///
/// Ports: `matrix`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatrixField {
    /// The distance between neighbouring rows, and between neighbouring columns.
    spacing: f64,
    /// The name of the values' column.
    value: String,
}

impl Component for MatrixField {
    const NAME: &'static str = "matrix_field";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("spacing", self.spacing)
    }
}

impl Operation for MatrixField {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("matrix")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("matrix")?;
        let bytes = input.read(input.names().first().copied().unwrap_or_default())?;
        let options = Options { header: Header::None, ..Options::default() };
        let table = read::table(&*bytes, &input.label(), &options)?;
        let matrix = table.matrix(&table.names().collect::<Vec<_>>())?;
        let along = |axis: fn((usize, usize)) -> usize| {
            Values::Numbers(matrix.indexed_iter().map(|(place, _)| axis(place) as f64 * self.spacing).collect())
        };
        let columns = [
            ("x", along(|place| place.1)),
            ("y", along(|place| place.0)),
            (&self.value, Values::Numbers(matrix.iter().copied().collect())),
        ];
        table_files::pass_on(&Table::new(columns)?, table.notes())
    }
}
