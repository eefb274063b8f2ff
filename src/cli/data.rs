//! Reading people's tables, and the options that `run` and `assess` share.

use std::path::Path;

use calibo_base::{
    Error, Result,
    table::{ROW_NAMES, Table},
};
use calibo_core::{
    numeric::Seed,
    problem::{Observations, Split},
    protocol::Protocol,
    surrogate::Surrogate,
};
use calibo_table::read::{self, Content, Decimal, Header, Options, Sheet, Uses};
use clap::Args;

use super::{
    inputs::protocols,
    models,
    output::{aligned, note, number},
    project::Project,
};

#[derive(Args)]
#[command(next_help_heading = "Reading the file")]
pub struct Reading {
    /// The decimal mark, for when a cell such as 1,234 is ambiguous
    #[arg(long, value_name = "MARK", value_parser = ["point", "comma"])]
    decimal: Option<String>,
    /// What separates the cells: one character, or `tab` [default: guessed]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The line with the column names; with 0, the columns are named 1, 2 and so on [default: guessed]
    #[arg(long, value_name = "N")]
    header_line: Option<u64>,
    /// The sheet of a workbook [default: the first visible one]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

fn delimiter(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or `tab`"),
    }
}

impl Reading {
    pub fn options(&self, uses: Uses) -> Options {
        Options {
            decimal: self.decimal.as_deref().map(|mark| if mark == "comma" { Decimal::Comma } else { Decimal::Point }),
            delimiter: self.delimiter,
            header: self.header_line.map_or(Header::Guess, Header::at_line),
            sheet: self.sheet.clone(),
            content: Content::Measurements,
            uses,
        }
    }

    /// Reads a table that must have rows.
    pub fn sheet(&self, path: &Path, uses: Uses) -> Result<Sheet> {
        let (bytes, name) = read::load(path)?;
        let sheet = read::sheet(bytes, &name, &self.options(uses))?;
        announce(&sheet.table);
        if sheet.table.rows() == 0 {
            let error = Error::input("there are no rows of data").hint("give rows below the column names");
            return Err(sheet.table.blame(error, None));
        }
        Ok(sheet)
    }

    pub fn table(&self, path: &Path, uses: Uses) -> Result<Table> {
        self.sheet(path, uses).map(|sheet| sheet.table)
    }
}

/// Says what was left out of a table's file.
pub fn announce(table: &Table) {
    table.notes().iter().for_each(|line| note(&table.blame(Error::input(line), None).to_string()));
}

/// The column uses for a command that reads every column as numbers.
pub fn amounts() -> Uses {
    Uses { spelt: Some(Vec::new()), ..Uses::default() }
}

#[derive(Args)]
pub struct Fitting {
    /// The objective's column; all others are inputs [default: the last]
    #[arg(long, value_name = "COLUMN")]
    objective: Option<String>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Don't standardise the inputs and the objective
    #[arg(long)]
    as_is: bool,
    /// The paper's settings, or those of `compare` and `suggest`
    #[arg(long, value_parser = protocols(), default_value = "published")]
    pub protocol: Protocol,
    #[command(flatten)]
    pub reading: Reading,
}

impl Fitting {
    pub fn surrogate(&self, project: &Project, name: &str) -> Result<Box<dyn Surrogate>> {
        models::select(project, name, self.protocol)
    }

    pub fn seed(&self) -> Seed {
        Seed::of([self.seed])
    }

    /// Reads the two tables as a split. The test table's columns are matched by name, in any order.
    pub fn split(&self, first: &Path, test: &Path) -> Result<Split> {
        let (table, test) = (self.reading.table(first, amounts())?, self.reading.table(test, amounts())?);
        let objective = table.spelling(self.objective.as_deref().or(table.names().last()).unwrap_or_default())?;
        if self.objective.is_none() {
            note(&format!("The objective is the last column, `{objective}`."));
        }
        let inputs: Vec<&str> = table.names().filter(|name| ![objective, ROW_NAMES].contains(name)).collect();
        if inputs.is_empty() {
            return Err(table.blame(
                Error::input("there is no column of inputs").hint("give at least one column beside the objective"),
                None,
            ));
        }
        let observe =
            |table: &Table| table.numbers(objective).and_then(|y| Observations::new(table.matrix(&inputs)?, y));
        let split = Split::new(observe(&table)?, observe(&test)?)?;
        let columns = inputs.iter().enumerate().map(|(input, name)| (*name, split.pool.x().column(input)));
        for (name, _) in
            columns.chain([(objective, split.pool.y())]).filter(|(_, cells)| cells.iter().all(|&cell| cell == cells[0]))
        {
            note(&format!("Note: `{name}` is constant in {}, so nothing can be learnt from it.", first.display()));
        }
        if self.as_is { Ok(split) } else { split.standardised() }
    }

    pub fn unit(&self) -> &'static str {
        if self.as_is { "" } else { "\nThe objective is in standard deviations of the first table's.\n" }
    }
}

pub fn scores(named: &[(&str, f64)]) -> String {
    aligned(&named.iter().map(|(name, value)| vec![(*name).to_owned(), number(*value)]).collect::<Vec<_>>())
}
