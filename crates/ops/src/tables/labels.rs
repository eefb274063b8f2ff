//! Names for readers, in place of a column's values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub label: String,
    of: Covered,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text, or a list of texts")]
enum Covered {
    One(String),
    Several(Vec<String>),
}

impl Label {
    /// The first of `labels` that covers `cell`, or else the cell itself.
    pub fn of<'a>(labels: &'a [Self], cell: &'a str) -> &'a str {
        labels.iter().find(|label| label.covers(cell)).map_or(cell, |label| &label.label)
    }

    pub fn covers(&self, cell: &str) -> bool {
        match &self.of {
            Covered::One(value) => value == cell,
            Covered::Several(values) => values.iter().any(|value| value == cell),
        }
    }
}
