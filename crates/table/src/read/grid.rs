//! The cells of a text file or a sheet, and the table that they make.

use std::{borrow::Cow, collections::HashSet};

use calibo_base::{
    Error, Result,
    table::{ROW_NAMES, Table, Values},
};
use unicode_normalization::UnicodeNormalization;

use super::{Content, Decimal, Options, Sheet, header, limits, numbers, rows};
use crate::csv;

/// What pandas and R call a column of row names.
const INDEX_NAMES: [&str; 3] = ["", "Unnamed: 0", "...1"];

/// Normalises text to Unicode NFC, so that labels match however their accents were encoded.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// Whether a number's digits would change if it were stored as a float, as those of `007` or of a long serial number.
pub(crate) fn is_code(cell: &str) -> bool {
    cell.bytes().all(|byte| byte.is_ascii_digit()) && (cell.len() > 15 || (cell.len() > 1 && cell.starts_with('0')))
}

/// What a command has said of a column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Any,
    Labels,
    Remarks,
}

pub(super) struct Column {
    pub name: String,
    pub place: usize,
    pub usage: Use,
}

/// The non-empty rows. All cells share one string, since a string per cell would take several times the file's size.
#[derive(Default)]
pub(crate) struct Grid<'a> {
    pub name: &'a str,
    pub content: Content,
    /// The cell separator, or `None` for a workbook.
    pub delimiter: Option<u8>,
    /// The workbook's sheet that holds the cells.
    pub sheet: String,
    /// The decimal mark of the file as a whole, if it has one.
    pub decimal: Option<Decimal>,
    /// The row of the column names, if there is one.
    pub header: Option<usize>,
    /// Whether the header has no cell above the rows' names.
    pub is_shifted: bool,
    /// The place of each of the table's columns.
    pub places: Vec<usize>,
    /// Whether a row's first cell is quoted, as R's row names are.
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

    pub fn refuse(&self, row: usize, cause: impl AsRef<str>) -> Error {
        self.refuse_line(self.lines[row], cause)
    }

    pub fn refuse_line(&self, line: u64, cause: impl AsRef<str>) -> Error {
        Error::input(format!("{}, line {line}: {}", self.name, cause.as_ref()))
    }

    /// A hint that names an edit to the file, and also the options that would do where there are any.
    pub fn cure(&self, edit: &str, options: &str) -> String {
        if self.content == Content::Samples { edit.to_owned() } else { format!("{edit}; or {options}") }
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

    pub fn column(&self, column: usize, rows: &[usize]) -> impl Iterator<Item = &str> + Clone {
        rows.iter().map(move |&row| self.cell(row, column))
    }

    pub fn filled(&self, row: usize) -> usize {
        self.row(row).filter(|cell| !cell.is_empty()).count()
    }

    pub fn table(&mut self, options: &Options) -> Result<Sheet> {
        let names = header::names(self, options.header)?;
        let first = self.header.map_or(0, |row| row + 1);
        let columns = self.columns(names, options)?;
        let rows = match self.content {
            Content::Measurements => rows::data(self, first, &columns)?,
            _ => (first..self.lines.len()).collect(),
        };
        limits::check(rows.len(), columns.len(), 0).map_err(|error| error.context(self.name))?;
        let columns = self.without_margins(columns, &rows)?;
        let marks = numbers::marks(self, &columns, &rows, options.decimal)?;
        let spelt = options.uses.spelt.as_ref().map(|names| self.head(&columns)?.spellings(names)).transpose()?;
        let (mut table, mut percentages) = (Vec::new(), Vec::new());
        for (column @ Column { name, place, usage }, mark) in columns.iter().zip(marks) {
            let mut cells: Vec<_> = self.column(*place, &rows).map(str::to_owned).collect();
            if let Some(mark) = mark
                && numbers::respell(self, column, &rows, &mut cells, mark, options.uses.percent_as_shown)?
            {
                percentages.push(name.clone());
            } else if self.content == Content::Samples && self.delimiter == Some(b';') {
                numbers::point_plain_decimals(&mut cells);
            }
            let cells = Values::Texts(cells);
            let is_number =
                |(row, cell): (usize, &str)| cell.is_empty() || (cells.number(row).is_some() && !is_code(cell));
            let is_spelt = *usage != Use::Any || spelt.as_ref().is_none_or(|spelt| spelt.contains(name));
            let is_amounts = !is_spelt && self.column(*place, &rows).enumerate().all(is_number);
            table.push((name, if is_amounts { Values::Numbers(cells.numbers()) } else { cells }));
        }
        self.places = columns.iter().map(|column| column.place).collect();
        let lines = rows.iter().map(|&row| self.lines[row]).collect();
        Ok(Sheet {
            table: Table::new(table)?.read_from(self.name, Some(lines)).noting(self.notes.clone()),
            percentages,
        })
    }

    /// A table without rows, in which names can be looked up.
    fn head(&self, columns: &[Column]) -> Result<Table> {
        let named = columns.iter().filter(|column| !column.name.is_empty());
        let head = Table::new(named.map(|column| (&column.name, Values::Texts(Vec::new()))));
        Ok(head.map_err(|error| error.context(self.name))?.read_from(self.name, None))
    }

    fn columns(&self, names: Vec<String>, options: &Options) -> Result<Vec<Column>> {
        let usage = if self.content == Content::Measurements { Use::Any } else { Use::Labels };
        let mut columns = Vec::from_iter(names.into_iter().zip(0..).map(|(name, place)| Column { name, place, usage }));
        let head = self.head(&columns)?;
        for (names, usage) in [(&options.uses.remarks, Use::Remarks), (&options.uses.labels, Use::Labels)] {
            let names = head.spellings(names)?;
            columns.iter_mut().filter(|column| names.contains(&column.name)).for_each(|column| column.usage = usage);
        }
        Ok(columns)
    }

    /// The named columns and the rows' names. An unnamed column with a few marks is a margin, and is left out.
    fn without_margins(&mut self, columns: Vec<Column>, rows: &[usize]) -> Result<Vec<Column>> {
        let width = columns.iter().rposition(|column| !column.name.is_empty()).map_or(0, |last| last + 1);
        // The last cell is often an objective that is still to be measured, so it may be left off.
        let is_ragged = |&&row: &&usize| {
            self.row(row).skip(columns.len()).any(|cell| !cell.is_empty()) || self.width(row) + 1 < width
        };
        if let Some(&row) = rows.iter().find(is_ragged).filter(|_| self.delimiter.is_some()) {
            let cause = format!("the row has {} cells, but the header has {width}", self.width(row));
            let edit = "mend the row, or add a name to the header: at its start if the rows begin with their own names";
            return Err(self.refuse(row, cause).hint(self.cure(edit, header::HINT)));
        }
        let mut kept = Vec::new();
        for column @ Column { place, .. } in columns {
            let filled = self.column(place, rows).filter(|cell| !cell.is_empty());
            let mut seen = HashSet::new();
            // A pandas index counts from 0, and may repeat where tables were concatenated.
            let is_index = kept.is_empty()
                && place + 1 < width
                && INDEX_NAMES.contains(&column.name.as_str())
                && (filled.clone().any(|cell| cell == "0") || filled.clone().all(|cell| seen.insert(cell)));
            let counts_from = |start: usize| filled.clone().zip(start..).all(|(cell, count)| cell == count.to_string());
            if is_index && (counts_from(0) || counts_from(1)) {
                continue;
            } else if is_index {
                kept.push(Column { name: ROW_NAMES.into(), place, usage: Use::Labels });
            } else if !column.name.is_empty() {
                kept.push(column);
            } else if let Some(&row) = rows.iter().find(|&&row| !self.cell(row, place).is_empty()) {
                let cell = self.cell(row, place);
                if 2 * filled.count() > rows.len() {
                    let cause = format!("`{cell}` stands in a column that has no name, and may be data or a remark");
                    return Err(self.refuse(row, cause).hint(self.cure("name the column or remove it", header::HINT)));
                }
                let note = format!("Left out: marks in the margin, such as `{cell}` on line {}.", self.lines[row]);
                self.notes.push(note);
            }
        }
        Ok(kept)
    }
}
