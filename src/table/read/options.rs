//! What settles the reading of a file, where it can't be guessed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    pub decimal: Option<Decimal>,
    pub delimiter: Option<u8>,
    pub header: Header,
    /// Of a workbook; by default its first visible one.
    pub sheet: Option<String>,
    /// For a file that calibo wrote: its cells stay as they are, whatever they look like.
    pub verbatim: bool,
    pub uses: Uses,
}

impl Options {
    pub fn verbatim() -> Self {
        Self { delimiter: Some(b','), header: Header::Line(1), verbatim: true, ..Self::default() }
    }
}

/// What a command already knows of the columns.
#[derive(Debug, Clone, Default)]
pub(crate) struct Uses {
    /// Their cells stay as they are written, and say nothing about the numbers in other columns.
    pub labels: Vec<String>,
    /// The only others whose spelling is needed, if that is known. As numbers, the rest take a seventh of the memory.
    pub spelt: Option<Vec<String>>,
}

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Decimal {
    Point,
    Comma,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Header {
    #[default]
    Guess,
    Line(u64),
    /// The columns are named by their numbers.
    None,
}
