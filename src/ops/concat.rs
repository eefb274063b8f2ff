//! `concat`: tables, one under the other.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formats::tables::{self, Format};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Concat {
    #[serde(default)]
    format: Format,
    /// Whether each table's axes become columns, unless it has them already.
    #[serde(default)]
    coordinates: bool,
}

impl Component for Concat {
    const NAME: &'static str = "concat";
    const MODULE: &'static str = module_path!();
}

impl Operation for Concat {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("tables")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (whole, notes) = tables::gather(inputs, "tables", self.coordinates)?;
        Ok(tables::with_notes(tables::write(&whole, self.format)?, &notes))
    }
}
