//! `correlate`: Pearson's r of two columns, plain and with a factor partialled out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formats::tables;
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    stats::Correlation,
    table::{Table, Values},
};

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
        let table = tables::read(input)?;
        let (plain, partial) = (
            Correlation::new(&table, &self.x, &self.y, None)?,
            Correlation::new(&table, &self.x, &self.y, Some(&self.given))?,
        );
        let columns = [
            ("statistic", Values::Texts(vec!["pearson".into(), format!("partial_given_{}", self.given)])),
            ("r", Values::Numbers(vec![plain.r, partial.r])),
            ("p", Values::Numbers(vec![plain.p, partial.p])),
            ("rows", Values::Integers(vec![table.rows() as i64; 2])),
        ];
        tables::pass_on(&Table::new(columns)?, &tables::notes(input, &table)?)
    }
}
