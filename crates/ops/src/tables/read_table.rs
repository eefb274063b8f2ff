//! The operation `read_table`.

use calibo_base::{Result, component::Component, settings::require, table::Table};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_table::read::{self, Content, Decimal, Header, Options, Uses};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// A file whose reading needs options, as a table for other operations.
///
/// Ports: `file`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadTable {
    decimal: Option<Decimal>,
    delimiter: Option<char>,
    /// The line with the column names.
    header_line: Option<u64>,
    sheet: Option<String>,
    /// Columns that hold labels, whatever they look like.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    categorical: Vec<String>,
}

impl Component for ReadTable {
    const NAME: &'static str = "read_table";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require("delimiter", self.delimiter.is_none_or(|delimiter| delimiter.is_ascii()), "be an ASCII character")
    }
}

impl Operation for ReadTable {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("file")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("file")?;
        let options = Options {
            decimal: self.decimal,
            delimiter: self.delimiter.map(|delimiter| delimiter as u8),
            header: self.header_line.map_or(Header::Guess, Header::at_line),
            sheet: self.sheet.clone(),
            content: Content::Measurements,
            uses: Uses { labels: self.categorical.clone(), ..Uses::default() },
        };
        let table =
            read::table(&*input.read(input.names().first().copied().unwrap_or_default())?, &input.label(), &options)?;
        table_files::pass_on(&table, &[table.notes(), missing(&table).as_slice()].concat())
    }
}

/// A sentence that counts each column's missing values, or `None` if there are none.
fn missing(table: &Table) -> Option<String> {
    let counts =
        table.columns().map(|(name, cells)| (name, (0..table.rows()).filter(|&row| cells.is_missing(row)).count()));
    let counts: Vec<String> =
        counts.filter(|&(_, count)| count > 0).map(|(name, count)| format!("{count} in `{name}`")).collect();
    (!counts.is_empty()).then(|| format!("Missing values: {}.", counts.join(", ")))
}
