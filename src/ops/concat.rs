//! `concat`: tables, one under the other.

use serde::{Deserialize, Serialize};

use super::formats::tables::{self, Format};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    table::Table,
};

#[derive(Serialize, Deserialize)]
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
        let (mut whole, mut notes) = (Table::default(), Vec::new());
        for input in inputs.many("tables") {
            let table = tables::read(input)?;
            let is_added = |(axis, _): &(String, _)| self.coordinates && !table.names().any(|name| name == axis);
            let axes = tables::coordinate_columns(input.coordinates(), table.rows()).filter(is_added);
            whole.append(&Table::new(
                axes.chain(table.columns().map(|(name, values)| (name.to_owned(), values.clone()))),
            )?);
            notes.extend(tables::notes(input)?);
        }
        let mut seen = std::collections::HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        Ok(tables::with_notes(tables::write(&whole, self.format)?, &notes))
    }
}
