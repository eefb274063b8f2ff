//! A person's file with a few cells added, and all else as it was typed.

mod text;
mod workbook;

use std::collections::BTreeMap;

use calibo_base::{
    Result,
    table::{
        Table, Values,
        column_type::{ColumnType, infer_type},
    },
};

use crate::{
    csv, frame,
    read::{
        Decimal, Options,
        grid::{Grid, is_code},
        source::{Cells, cells, guarded, unpacked},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Parquet,
    Workbook,
}

/// Cells to put into a table. A row or a column that it lacks is added.
pub struct Changes {
    /// The table's row for each row of `cells`. New rows are numbered on from its last.
    pub rows: Vec<usize>,
    /// An empty cell changes nothing.
    pub cells: Table,
    /// The columns whose cells are text, even if they look like numbers.
    pub labels: Vec<String>,
}

#[derive(Clone)]
enum Cell {
    Number(String),
    Text(String),
}

/// Cells by their line, counted from 1, and their column, counted from 0.
type Edits = BTreeMap<u64, BTreeMap<usize, Cell>>;

impl Cell {
    /// It is a number only if a spreadsheet would show the same digits, so that `007` stays as it is.
    fn of(text: String, is_label: bool) -> Self {
        let is_number = !is_label && !is_code(&text) && text.parse().is_ok_and(f64::is_finite);
        if is_number { Self::Number(text) } else { Self::Text(text) }
    }

    /// A percentage is text in a workbook too, so it must have the decimal mark that the file is read with.
    fn respell(&mut self, decimal: Option<Decimal>) {
        if let Self::Text(text) = self
            && is_percentage(text)
        {
            *text = marked(text, decimal);
        }
    }

    /// The cell in a text file with this decimal mark.
    fn spelt(&self, decimal: Option<Decimal>) -> String {
        match self {
            Self::Text(text) if !is_percentage(text) => csv::inert(text),
            Self::Number(text) | Self::Text(text) => marked(text, decimal),
        }
    }
}

fn is_percentage(text: &str) -> bool {
    text.strip_suffix('%').is_some_and(|number| number.parse::<f64>().is_ok())
}

fn marked(number: &str, decimal: Option<Decimal>) -> String {
    if decimal == Some(Decimal::Comma) { number.replace('.', ",") } else { number.to_owned() }
}

/// A file that holds `table` alone. The cells of its `labels` are text.
pub fn table(table: &Table, labels: &[String], format: Format) -> Result<Vec<u8>> {
    match format {
        Format::Csv => csv::write(table),
        Format::Parquet => frame::write_parquet(table),
        Format::Workbook => {
            let mut edits = Edits::new();
            for (place, (name, cells)) in table.columns().enumerate() {
                let is_label = labels.iter().any(|label| label == name);
                edits.entry(1).or_default().insert(place, Cell::Text(name.to_owned()));
                for (row, text) in (0..table.rows()).map(|row| (row, cells.text(row))).filter(|it| !it.1.is_empty()) {
                    edits.entry(row as u64 + 2).or_default().insert(place, Cell::of(text, is_label));
                }
            }
            workbook::new(edits)
        }
    }
}

/// The file `bytes` with `changes` to the table that `options` find in it.
///
/// In its own format, a file keeps all that it had: a workbook its formulas, formats and other sheets. Between text and
/// a workbook, every cell of the sheet is carried over. Parquet holds only the table.
pub fn file(bytes: &[u8], name: &str, options: &Options, changes: &Changes, format: Format) -> Result<Vec<u8>> {
    let bytes = guarded(name, "an archive", || unpacked(bytes.into()))?;
    let mut grid = match cells(&bytes, name, options)? {
        Cells::Typed(own) => return table(&changed(own, changes)?, &changes.labels, format),
        Cells::Grid(grid) => grid,
    };
    let sheet = grid.table(options)?;
    if format == Format::Parquet {
        return table(&changed(with_percent_signs(sheet.table, &sheet.percentages)?, changes)?, &[], format);
    }
    let mut edits = edits(&grid, &sheet.table, changes);
    let last = sheet.table.rows().checked_sub(1).and_then(|row| sheet.table.line(row));
    let is_own_format = grid.delimiter.is_none() == (format == Format::Workbook);
    if !is_own_format {
        let mut whole = copied(&grid, &with_percent_signs(sheet.table, &sheet.percentages)?, &changes.labels);
        edits.into_iter().for_each(|(line, cells)| whole.entry(line).or_default().extend(cells));
        edits = whole;
    }
    if format == Format::Workbook {
        edits.values_mut().flat_map(BTreeMap::values_mut).for_each(|cell| cell.respell(options.decimal));
    }
    match (grid.delimiter, is_own_format) {
        (None, true) => guarded(name, "a workbook", || workbook::amend(&bytes, &grid.sheet, edits, last)),
        (Some(delimiter), true) => text::amend(&bytes, &mut grid, delimiter, edits),
        (None, false) => Ok(text::new(&edits, options.decimal)),
        (Some(_), false) => workbook::new(edits),
    }
}

/// Puts a % sign after each number in the columns `names`.
pub fn with_percent_signs(table: Table, names: &[String]) -> Result<Table> {
    let present = Vec::from_iter(names.iter().filter(|name| table.names().any(|other| other == *name)));
    present.into_iter().try_fold(table, |table, name| {
        let cells = table.column(name)?;
        let signed = (0..table.rows()).map(|row| cells.text(row) + cells.number(row).map_or("", |_| "%")).collect();
        table.with(name, Values::Texts(signed))
    })
}

fn changed(mut table: Table, changes: &Changes) -> Result<Table> {
    let added = changes.rows.iter().filter(|&&row| row >= table.rows()).count();
    let blank = changes.cells.names().map(|name| (name, Values::Numbers(vec![f64::NAN; added])));
    table.append(&Table::new(blank)?);
    for (name, cells) in changes.cells.columns() {
        let was_numbers = !matches!(table.column(name)?, Values::Texts(_));
        let mut texts = table.texts(name)?;
        for (index, &row) in changes.rows.iter().enumerate().filter(|&(index, _)| !cells.text(index).is_empty()) {
            texts[row] = cells.text(index);
        }
        let texts = Values::Texts(texts);
        let is_numbers =
            was_numbers && (0..texts.len()).all(|row| texts.is_missing(row) || texts.number(row).is_some());
        table = table.with(name, if is_numbers { Values::Numbers(texts.numbers()) } else { texts })?;
    }
    Ok(table)
}

/// Where `changes` go in the file. No cell moves, since formulas may refer to it. So new rows follow the data if there
/// is room, and otherwise the totals, and new columns follow the margin.
fn edits(grid: &Grid, table: &Table, changes: &Changes) -> Edits {
    let header = grid.header.map(|row| grid.lines[row]);
    let last = table.rows().checked_sub(1).and_then(|row| table.line(row));
    let added = changes.rows.iter().filter(|&&row| row >= table.rows()).count() as u64;
    let has_room = |&last: &u64| {
        grid.delimiter.is_none() && !grid.lines.iter().any(|line| (last + 1..=last + added).contains(line))
    };
    let end = last.filter(has_room).or(grid.lines.last().copied()).unwrap_or(0);
    let used = |row: usize| (0..grid.width(row)).rfind(|&place| !grid.cell(row, place).is_empty());
    let mut free =
        (grid.header.unwrap_or(0)..grid.lines.len()).filter_map(used).chain(grid.places.last().copied()).max();
    let mut edits = Edits::new();
    for (name, cells) in changes.cells.columns() {
        let place = match (table.names().position(|other| other == name), header) {
            (Some(column), _) => grid.places[column],
            (None, None) => continue,
            (None, Some(header)) => {
                let place = *free.insert(free.map_or(0, |last| last + 1));
                edits.entry(header).or_default().insert(place, Cell::Text(name.to_owned()));
                place
            }
        };
        let is_label = changes.labels.iter().any(|label| label == name);
        for (index, &row) in changes.rows.iter().enumerate().filter(|&(index, _)| !cells.text(index).is_empty()) {
            let line = table.line(row).unwrap_or_else(|| end + 1 + (row - table.rows()) as u64);
            edits.entry(line).or_default().insert(place, Cell::of(cells.text(index), is_label));
        }
    }
    edits
}

/// Every cell of the grid. Numbers are taken from `table`, where they no longer depend on the file's decimal mark.
fn copied(grid: &Grid, table: &Table, labels: &[String]) -> Edits {
    let mut whole = Edits::new();
    for (row, &line) in grid.lines.iter().enumerate() {
        let cells = grid.row(row).enumerate().filter(|(_, cell)| !cell.is_empty());
        whole.insert(line, cells.map(|(place, cell)| (place, Cell::of(cell.to_owned(), false))).collect());
    }
    for ((name, cells), &place) in table.columns().zip(&grid.places) {
        let is_label = labels.iter().any(|label| label == name)
            || infer_type(table, name).is_ok_and(|found| found == ColumnType::Labels);
        for (row, line) in (0..table.rows()).filter_map(|row| Some((row, table.line(row)?))) {
            if let Some(cell) = whole.get_mut(&line).and_then(|cells| cells.get_mut(&place)) {
                *cell = Cell::of(cells.text(row), is_label);
            }
        }
    }
    whole
}
