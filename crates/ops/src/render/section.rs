//! A table or a figure, with its title, caption and notes, or a piece of prose.

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    pub caption: String,
    pub notes: Vec<String>,
    pub table: Option<Layout>,
    pub svg: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
}

/// A table's cells as they are shown.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    pub columns: Vec<Column>,
}

#[derive(Serialize, Deserialize)]
pub struct Column {
    pub heading: String,
    pub numeric: bool,
    pub cells: Vec<String>,
    /// The rows whose cells are the best.
    #[serde(default)]
    pub bold: Vec<usize>,
}

impl Section {
    pub fn to_json(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(|cause| Error::failure(cause.to_string()))
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|cause| Error::input(format!("cannot read a section: {cause}")))
    }
}
