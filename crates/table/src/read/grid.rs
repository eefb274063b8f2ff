//! The cells of a text file or a sheet, and the table that they make.

use std::{borrow::Cow, collections::HashSet, ops::Range};

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use unicode_normalization::UnicodeNormalization;

use super::{Content, Options, footer, header, limits, numbers};
use crate::csv;

/// What pandas and R call a column of row names.
const INDEX_NAMES: [&str; 3] = ["", "Unnamed: 0", "...1"];

/// Normalises text to Unicode NFC, so that labels match however their accents were encoded.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// Whether a number's digits would change if it were stored as a float, as those of `007` or of a long serial number.
fn is_code(cell: &str) -> bool {
    cell.bytes().all(|byte| byte.is_ascii_digit()) && (cell.len() > 15 || (cell.len() > 1 && cell.starts_with('0')))
}

/// The non-empty rows. All cells share one string, since a string per cell would take several times the file's size.
#[derive(Default)]
pub(super) struct Grid<'a> {
    pub name: &'a str,
    pub content: Content,
    /// The cell separator, or `None` for a workbook.
    pub delimiter: Option<u8>,
    /// Whether the last row's first cell is quoted, as R's row names are.
    pub quotes_first_cell: bool,
    /// Each row's line in the file.
    pub lines: Vec<u64>,
    pub notes: Vec<String>,
    text: String,
    /// Where each cell starts in `text`, and each row among the cells. Both end with the total.
    cell_starts: Vec<u32>,
    row_starts: Vec<usize>,
}

impl<'a> Grid<'a> {
    pub fn new(name: &'a str, content: Content) -> Self {
        Self { name, content, cell_starts: vec![0], row_starts: vec![0], ..Self::default() }
    }

    pub fn refuse(&self, line: u64, cause: impl AsRef<str>) -> Error {
        Error::input(format!("{}, line {line}: {}", self.name, cause.as_ref()))
    }

    /// A hint that names an edit to the file, and also the options that would do where there are any.
    pub fn cure(&self, edit: &str, options: &str) -> String {
        if self.content == Content::Samples { edit.to_owned() } else { format!("{edit}; or {options}") }
    }

    pub fn warn(&mut self, row: usize, warning: String) {
        self.notes.push(format!("Warning: on line {}, {warning}.", self.lines[row]));
    }

    pub fn push<'c>(&mut self, line: u64, cells: impl ExactSizeIterator<Item = &'c str> + Clone) -> Result<()> {
        let size: usize = cells.clone().map(str::len).sum();
        limits::check(0, cells.len(), self.text.len() + size)?;
        if cells.clone().all(|cell| cell.trim().is_empty()) {
            return Ok(());
        }
        limits::check(self.lines.len(), self.cell_starts.len() / self.row_starts.len(), 0)?;
        for cell in cells.map(|cell| csv::revived(cell.trim())) {
            self.text.push_str(&if self.content == Content::Verbatim { cell.into() } else { composed(cell) });
            self.cell_starts.push(self.text.len() as u32);
        }
        self.row_starts.push(self.cell_starts.len() - 1);
        self.lines.push(line);
        Ok(())
    }

    pub fn width(&self, row: usize) -> usize {
        self.row_starts[row + 1] - self.row_starts[row]
    }

    /// The cell's text, which is empty beyond the row's end.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let at = self.row_starts[row] + column;
        if column < self.width(row) {
            &self.text[self.cell_starts[at] as usize..self.cell_starts[at + 1] as usize]
        } else {
            ""
        }
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = &str> + Clone {
        (0..self.width(row)).map(move |column| self.cell(row, column))
    }

    pub fn column(&self, column: usize, rows: Range<usize>) -> impl Iterator<Item = &str> + Clone {
        rows.map(move |row| self.cell(row, column))
    }

    pub fn filled(&self, row: usize) -> usize {
        self.row(row).filter(|cell| !cell.is_empty()).count()
    }

    pub fn table(mut self, options: &Options) -> Result<Table> {
        let (names, mut rows) = header::names(&mut self, options.header)?;
        let blame = |error: Error| error.context(self.name);
        limits::check(rows.len(), names.len(), 0).map_err(blame)?;
        let named = names.iter().filter(|name| !name.is_empty()).map(|name| (name, Values::Texts(Vec::new())));
        let head = Table::new(named).map_err(blame)?.read_from(self.name, None);
        let labels = head.spellings(&options.uses.labels)?;
        let spelt = options.uses.spelt.as_ref().map(|names| head.spellings(names)).transpose()?;
        let is_as_written = self.content != Content::Measurements;
        let is_labels: Vec<bool> = names.iter().map(|name| is_as_written || labels.contains(name)).collect();
        if !is_as_written {
            rows.end = footer::start(&mut self, rows.clone(), &is_labels);
        }
        let kept = self.data_columns(&names, rows.clone())?;
        let numeric = kept.iter().filter(|&&column| !is_labels[column]).map(|&column| (column, &*names[column]));
        let mut marks = numbers::marks(&mut self, numeric.collect(), rows.clone(), options.decimal)?;
        let mut columns = Vec::new();
        let mut examples = Vec::new();
        for column in kept {
            let name = &names[column];
            let mut cells: Vec<_> = self.column(column, rows.clone()).map(str::to_owned).collect();
            if let Some(mark) = marks.remove(&column) {
                examples.extend(numbers::respell(name, &mut cells, mark, &mut self.notes));
            }
            if self.content == Content::Samples && self.delimiter == Some(b';') {
                numbers::point_plain_decimals(&mut cells);
            }
            let cells = Values::Texts(cells);
            let is_number = |row: usize| {
                let cell = self.cell(rows.start + row, column);
                cell.is_empty() || (cells.number(row).is_some() && !is_code(cell))
            };
            let is_spelt = is_labels[column] || spelt.as_ref().is_none_or(|spelt| spelt.contains(name));
            let is_amounts = !is_spelt && (0..rows.len()).all(is_number);
            columns.push((name, if is_amounts { Values::Numbers(cells.numbers()) } else { cells }));
        }
        if !examples.is_empty() {
            self.notes.push(format!("Numbers are read like this: {}.", examples[..examples.len().min(3)].join("; ")));
        }
        Ok(Table::new(columns)?.read_from(self.name, Some(self.lines[rows].to_vec())).noting(self.notes))
    }

    /// Checks that every cell is under a name, and returns all columns except row names and unnamed empty ones.
    fn data_columns(&mut self, names: &[String], rows: Range<usize>) -> Result<Vec<usize>> {
        let width = names.len();
        let mut kept = Vec::new();
        // The last cell is often an objective that is still to be measured, so it may be left off.
        let is_ragged = |&row: &usize| {
            self.row(row).skip(width).any(|cell| !cell.is_empty())
                || (self.delimiter.is_some() && self.width(row) + 1 < width)
        };
        if let Some(row) = rows.clone().find(is_ragged) {
            let cause = format!("the row has {} cells, but the header has {width}", self.width(row));
            return Err(self.refuse(self.lines[row], cause).hint(self.cure("mend or remove the row", header::HINT)));
        }
        for (column, name) in names.iter().enumerate() {
            let cells = || self.column(column, rows.clone());
            let mut seen = HashSet::new();
            let first = rows.clone().find(|&row| !self.cell(row, column).is_empty());
            // A pandas index counts from 0, and may repeat where tables were concatenated.
            let is_index = kept.is_empty()
                && column + 1 < width
                && INDEX_NAMES.contains(&name.as_str())
                && (cells().any(|cell| cell == "0") || cells().all(|cell| seen.insert(cell)));
            match first {
                None if name.is_empty() => {}
                _ if is_index => {
                    self.notes.push("The first column has no name and only labels the rows, so it is left out.".into())
                }
                Some(row) if name.is_empty() => {
                    let cause = format!("`{}` stands in a column that has no name", self.cell(row, column));
                    let cure = self.cure("name the column or remove it", header::HINT);
                    return Err(self.refuse(self.lines[row], cause).hint(cure));
                }
                _ => kept.push(column),
            }
        }
        Ok(kept)
    }
}
