//! The operation `correlate`.

use calibo_base::{
    Result,
    component::Component,
    table::{Table, Values},
};
use calibo_core::stats::Correlation;
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// Pearson's r of two columns, plain and with a factor partialled out.
///
/// Ports: `table`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Correlate {
    x: String,
    y: String,
    given: String,
}

impl Component for Correlate {
    const NAME: &'static str = "correlate";
    const MODULE: &'static str = module_path!();
}

impl Operation for Correlate {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("table")?;
        let table = table_files::read(input)?;
        let plain = Correlation::new(&table, &self.x, &self.y, None)?;
        let partial = Correlation::new(&table, &self.x, &self.y, Some(&self.given))?;
        let columns = [
            ("statistic", Values::Texts(vec!["pearson".into(), format!("partial_given_{}", self.given)])),
            ("r", Values::Numbers(vec![plain.r, partial.r])),
            ("p", Values::Numbers(vec![plain.p, partial.p])),
            ("rows", Values::Integers(vec![table.rows() as i64; 2])),
        ];
        table_files::pass_on(&Table::new(columns)?, &table_files::notes(input, &table)?)
    }
}
