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
    pub content: Content,
    pub uses: Uses,
}

impl Options {
    pub fn verbatim() -> Self {
        Self { delimiter: Some(b','), header: Header::Line(1), content: Content::Verbatim, ..Self::default() }
    }
}

/// What a file holds, which decides how much of it is interpreted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Content {
    /// Numbers as people write them, perhaps among headings and totals.
    #[default]
    Measurements,
    /// A sample in every row, with its cells as they are written. No option can be given for such a file.
    Samples,
    /// What calibo or a program wrote, which is kept as it is.
    Verbatim,
}

/// What a command already knows of the columns.
#[derive(Debug, Clone, Default)]
pub struct Uses {
    /// Columns of labels. Their cells stay as written, and none of them marks a row of totals.
    pub labels: Vec<String>,
    /// Columns that nothing is computed from. Their cells stay as written too.
    pub remarks: Vec<String>,
    /// Whether `12%` is 12, as the sheet shows it, rather than 0.12.
    pub percent_as_shown: bool,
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
