//! Options for reading a file, for cases where the format can't be guessed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub decimal: Option<Decimal>,
    pub delimiter: Option<u8>,
    pub header: Header,
    /// The workbook's sheet to read. The default is the first visible one.
    pub sheet: Option<String>,
    /// Whether to keep every cell as it is written. This is for files that calibo wrote.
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
pub struct Uses {
    /// Columns of labels. Their cells stay as written, and play no part in guessing the decimal mark.
    pub labels: Vec<String>,
    /// If known, the only other columns whose exact text is needed. Stored as numbers, the rest are 7 times smaller.
    pub spelt: Option<Vec<String>>,
}

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Header {
    #[default]
    Guess,
    Line(u64),
    /// The columns are named by their numbers.
    None,
}

impl Header {
    /// Line 0 means that there is no header.
    pub fn at_line(line: u64) -> Self {
        if line == 0 { Self::None } else { Self::Line(line) }
    }
}
