//! From rows of cells to named columns: finding the header, and leaving out what is not data.

use std::collections::HashSet;

use super::{Header, numbers::is_number};
use crate::{
    error::{Error, Result},
    table::{Table, Values},
};

pub(super) const MOST_COLUMNS: usize = 10_000;
const MOST_ROWS: usize = 5_000_000;
const MOST_CELLS: usize = 100_000_000;
const ROWS_SEARCHED: usize = 50;
const HEADER_HINT: &str = "name the line with the column names by --header-line, or the separator by --delimiter";

pub(super) type Column = (String, Vec<String>);

/// The rows that have any content, each with its line in the file.
pub(super) struct Grid<'a> {
    name: &'a str,
    /// `None` for a workbook.
    pub delimiter: Option<u8>,
    pub lines: Vec<u64>,
    rows: Vec<Vec<String>>,
    cells: usize,
}

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

impl<'a> Grid<'a> {
    pub fn new(name: &'a str, delimiter: Option<u8>) -> Self {
        Self { name, delimiter, lines: Vec::new(), rows: Vec::new(), cells: 0 }
    }

    pub fn refuse(&self, line: u64, cause: impl AsRef<str>) -> Error {
        Error::input(format!("{}, line {line}: {}", self.name, cause.as_ref()))
    }

    pub fn push(&mut self, line: u64, row: Vec<String>) -> Result<()> {
        if filled(&row) == 0 {
            return Ok(());
        }
        self.cells += row.len();
        if row.len() > MOST_COLUMNS || self.rows.len() > MOST_ROWS || self.cells > MOST_CELLS {
            let cause = format!("a table has at most {MOST_COLUMNS} columns, {MOST_ROWS} rows and {MOST_CELLS} cells");
            return Err(self.refuse(line, cause).hint("give a part of it"));
        }
        self.lines.push(line);
        self.rows.push(row);
        Ok(())
    }

    /// The fullest row of words before the first row of data. A title is much shorter; a header may lack a name for the index.
    fn guess_header(&self) -> usize {
        let rows = &self.rows[..self.rows.len().min(ROWS_SEARCHED)];
        let most = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
        let is_wide = |row: &[String]| filled(row) + 1 >= most && (filled(row) >= most.min(2) || row[0].is_empty());
        let wide = (0..rows.len()).filter(|&index| is_wide(&rows[index]));
        let wordy = wide.clone().take_while(|&index| !rows[index].iter().any(|cell| is_number(cell)));
        let fullest =
            |indices: &mut dyn Iterator<Item = usize>| indices.min_by_key(|&index| most - filled(&rows[index]));
        fullest(&mut wordy.clone())
            .or_else(|| wide.clone().find(|&index| filled(&rows[index]) == most || rows[index][0].is_empty()))
            .unwrap_or(0)
    }

    /// Takes the header and all above it off the rows.
    fn names(&mut self, header: Header, notes: &mut Vec<String>) -> Result<Vec<String>> {
        let empty = || {
            Error::input(format!("{} is empty", self.name)).hint("give a table with the column names in its first row")
        };
        let width = self.rows.first().ok_or_else(empty)?.len();
        let index = match header {
            Header::None => return Ok((1..=width).map(|column| column.to_string()).collect()),
            Header::Line(line) => self
                .lines
                .binary_search(&line)
                .map_err(|_| self.refuse(line, "there is no header here").hint(HEADER_HINT))?,
            Header::Guess => self.guess_header(),
        };
        let (line, mut names) = (self.lines[index], std::mem::take(&mut self.rows[index]));
        self.lines.drain(..=index);
        self.rows.drain(..=index);
        if header == Header::Guess && names.iter().all(|name| name.is_empty() || is_number(name)) {
            return Err(self
                .refuse(line, "this line holds numbers, not column names")
                .hint(format!("add a header, or {HEADER_HINT}")));
        }
        if index > 0 {
            notes.push(format!("The column names are taken from line {line}; what stands above it is left out."));
        }
        // R writes no cell above its row names, which are words or count from 1.
        let is_named_row = |(number, row): (usize, &Vec<String>)| {
            row.len() == names.len() + 1 && (!is_number(&row[0]) || row[0] == number.to_string())
        };
        let is_shifted = self.delimiter.is_some() && names.len() > 1 && (1..).zip(&self.rows).all(is_named_row);
        if is_shifted && self.rows.iter().any(|row| !row[names.len()].is_empty()) {
            names.insert(0, String::new());
        }
        Ok(names)
    }

    pub fn columns(&mut self, header: Header, notes: &mut Vec<String>) -> Result<Vec<Column>> {
        let names = self.names(header, notes)?;
        let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if width.saturating_mul(self.rows.len()) > MOST_CELLS {
            return Err(
                Error::input(format!("{} has more than {MOST_CELLS} cells", self.name)).hint("give a part of it")
            );
        }
        let mut columns: Vec<Column> =
            names.into_iter().take(width).map(|name| (name, Vec::with_capacity(self.rows.len()))).collect();
        for (mut row, &line) in std::mem::take(&mut self.rows).into_iter().zip(&self.lines) {
            // The last cell is often an objective that is still to be measured, so it may be left off.
            if filled(&row[width.min(row.len())..]) > 0 || (self.delimiter.is_some() && row.len() + 1 < width) {
                let cause = format!("the row has {} cells, but the header has {width}", row.len());
                return Err(self.refuse(line, cause).hint(format!("mend or remove the row, or {HEADER_HINT}")));
            }
            row.resize(width, String::new());
            columns.iter_mut().zip(row).for_each(|((_, cells), cell)| cells.push(cell));
        }
        columns.retain(|(name, cells)| !name.is_empty() || filled(cells) > 0);
        let is_index = |(name, cells): &Column| {
            ["", "Unnamed: 0", "...1"].contains(&name.as_str())
                && HashSet::<&String>::from_iter(cells).len() == cells.len()
        };
        if columns.len() > 1 && is_index(&columns[0]) {
            columns.remove(0);
            notes.push("The first column has no name and only labels the rows, so it is left out.".into());
        }
        if let Some((_, cells)) = columns.iter().find(|(name, _)| name.is_empty()) {
            let row = cells.iter().position(|cell| !cell.is_empty()).unwrap_or_default();
            let cause = format!("`{}` stands in a column that has no name", cells[row]);
            return Err(self
                .refuse(self.lines[row], cause)
                .hint(format!("name the column or remove it, or {HEADER_HINT}")));
        }
        Ok(columns)
    }

    pub fn table(self, columns: Vec<Column>) -> Result<Table> {
        let table = Table::new(columns.into_iter().map(|(name, cells)| (name, Values::Texts(cells))));
        Ok(table.map_err(|error| error.context(self.name))?.read_from(self.name, Some(self.lines)))
    }
}
