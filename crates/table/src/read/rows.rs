//! Telling the rows of data from units, headings, totals and footnotes.

use calibo_base::Result;

use super::{
    grid::{Column, Grid, Use},
    numbers::{is_number, is_word},
};

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "subtotal"];
const STATISTICS: [&str; 9] = ["sum", "average", "avg", "mean", "median", "sd", "std", "stdev", "count"];
/// These may also be settings among numbers, as in a speed of 100, 200 or `max`.
const EXTREMES: [&str; 3] = ["all", "min", "max"];
const ROWS_SAMPLED: usize = 500;
const MAX_NOTED: usize = 8;

pub(super) fn is_total(cell: &str) -> bool {
    cell == "All" || TOTALS.contains(&cell.to_lowercase().as_str())
}

/// The rows from `first` on that hold data.
pub(super) fn data(grid: &mut Grid, first: usize, columns: &[Column]) -> Result<Vec<usize>> {
    let mut sample = Vec::from_iter((first..grid.lines.len()).take(ROWS_SAMPLED));
    sample.retain(|&row| grid.filled(row) > 1);
    let is_numeric = |column: &Column| {
        let count = |is: fn(&str) -> bool| grid.column(column.place, &sample).filter(|cell| is(cell)).count();
        column.usage != Use::Labels && count(is_number) >= count(is_word).max(1)
    };
    let is_full =
        |column: &Column| 2 * grid.column(column.place, &sample).filter(|it| is_number(it)).count() > sample.len();
    let (is_numeric, is_full) = (columns.iter().map(is_numeric).collect(), columns.iter().map(is_full).collect());
    let body = Body { grid, first, columns, is_numeric, is_full, sample: &sample };
    let (mut kept, mut notes) = (Vec::new(), Vec::new());
    for row in first..grid.lines.len() {
        match body.aside(row, kept.is_empty())? {
            None => kept.push(row),
            Some(kind) if notes.len() < MAX_NOTED => notes.push(format!("line {} ({kind})", grid.lines[row])),
            Some(_) => notes[MAX_NOTED - 1] = "more".into(),
        }
    }
    grid.notes.extend((!notes.is_empty()).then(|| format!("Left out: {}.", notes.join(", "))));
    Ok(kept)
}

struct Body<'a> {
    grid: &'a Grid<'a>,
    first: usize,
    columns: &'a [Column],
    /// Whether each column has more numbers than words, and whether it has a number in most rows.
    is_numeric: Vec<bool>,
    is_full: Vec<bool>,
    sample: &'a [usize],
}

impl Body<'_> {
    /// The cells of a row that stand under a name.
    fn cells(&self, row: usize) -> impl Iterator<Item = (usize, &str)> + Clone {
        let named = self.columns.iter().filter(|column| !column.name.is_empty());
        named.map(move |column| (column.place, self.grid.cell(row, column.place)))
    }

    /// Whether the row skips a column of numbers on the way to its last number, as a total skips the settings.
    fn has_gap(&self, row: usize) -> bool {
        let after_gap = self.cells(row).skip_while(|&(place, cell)| !(self.is_full[place] && cell.is_empty()));
        after_gap.map(|(_, cell)| cell).any(is_number)
    }

    /// Whether a whole row elsewhere has the same word, which makes it a label.
    fn recurs(&self, row: usize, place: usize) -> bool {
        let is_same = |other: usize| other != row && self.grid.cell(other, place) == self.grid.cell(row, place);
        self.sample.iter().any(|&other| is_same(other) && !self.has_gap(other))
    }

    /// What a row is, unless it is data. Units stand only above all the data.
    fn aside(&self, row: usize, is_above_data: bool) -> Result<Option<&'static str>> {
        let (grid, cells) = (self.grid, self.cells(row));
        let filled = cells.clone().filter(|(_, cell)| !cell.is_empty());
        let Some((place, leading)) = filled.clone().next() else { return Ok(Some("a note")) };
        if filled.clone().any(|(_, cell)| is_number(cell)) {
            return Ok(self.is_summary(row)?.then_some("totals"));
        }
        let is_stray = |&(place, cell): &(usize, &str)| self.is_numeric[place] && is_word(cell);
        let strays = filled.clone().filter(is_stray).filter(|&(place, _)| !self.recurs(row, place)).count();
        let is_unit = |(place, cell): (usize, &str)| {
            let has_labels = || {
                (row + 1..grid.lines.len())
                    .take(ROWS_SAMPLED)
                    .any(|row| !self.is_numeric[place] && is_word(grid.cell(row, place)))
            };
            let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
            (cell == "%" || cell.starts_with('°') || is_bracketed) && !has_labels()
        };
        let is_repeat = |above: usize| above < row && cells.clone().eq(self.cells(above));
        // With only two columns, a lone cell may be a candidate that has no result yet.
        let is_lone = filled.clone().count() == 1;
        let is_heading = cells.clone().count() > 2 && (strays == 1 || grid.delimiter.is_some() && grid.width(row) == 1);
        let is_footnote = ["Note:", "Notes:", "Source:", "* ", "# "].iter().any(|start| leading.starts_with(start));
        Ok(if is_above_data && (strays > 1 || filled.clone().any(is_unit)) {
            Some("units")
        } else if is_lone && (is_heading || is_footnote || strays == 1 && leading.contains(' ')) {
            Some(if is_footnote || place > 0 { "a note" } else { "a heading" })
        } else {
            (self.first > 0 && is_repeat(self.first - 1)).then_some("the header again")
        })
    }

    fn is_summary(&self, row: usize) -> Result<bool> {
        let leading = self.grid.row(row).zip(self.columns).find(|(cell, _)| !cell.is_empty());
        let Some((cell, Column { name, place, usage })) = leading.filter(|(cell, _)| is_word(cell)) else {
            return Ok(false);
        };
        let whole = cell.trim_end_matches([':', ' ']).to_lowercase();
        let opening = whole.split([' ', ':']).next().unwrap_or_default();
        let is_sum = |word: &str| TOTALS.contains(&word) || STATISTICS.contains(&word);
        let is_marked = is_sum(&whole) || EXTREMES.contains(&&*whole);
        if *usage == Use::Labels || !(is_marked || is_sum(opening)) {
            return Ok(false);
        } else if self.is_numeric[*place] && !EXTREMES.contains(&opening) || name.is_empty() && is_total(cell) {
            return Ok(true);
        } else if self.recurs(row, *place) && *usage != Use::Remarks && whole != "subtotal" {
            return Ok(false);
        } else if self.has_gap(row) || !is_marked {
            return Ok(self.has_gap(row));
        }
        let cause = format!("`{cell}` may mark a row of totals, or be a value like those above it");
        let cure = match name.is_empty() {
            true => "if it is a value, name its column".to_owned(),
            false => format!("if it is a value, say --categorical \"{name}\""),
        };
        Err(self.grid.refuse(row, cause).hint(format!("if it is a total, remove the row; {cure}")))
    }
}
