//! Finding the column names.

use std::ops::Range;

use calibo_base::{Error, Result};

use super::{
    Header,
    grid::Grid,
    numbers::{is_number, is_word},
};

const ROWS_SEARCHED: usize = 50;
pub(super) const HINT: &str = "name the line with the column names by --header-line, or the separator by --delimiter";

/// The names, up to the last column that has one, and the rows below them.
pub(super) fn names(grid: &mut Grid, header: Header) -> Result<(Vec<String>, Range<usize>)> {
    let index = match header {
        _ if grid.lines.is_empty() => {
            let error = Error::input(format!("{} is empty", grid.name));
            return Err(error.hint("give a table with the column names in its first row"));
        }
        Header::None => {
            return Ok(((1..=grid.width(0)).map(|column| column.to_string()).collect(), 0..grid.lines.len()));
        }
        Header::Line(line) => {
            grid.lines.binary_search(&line).map_err(|_| grid.refuse(line, "there is no header here").hint(HINT))?
        }
        Header::Guess => guess(grid),
    };
    let line = grid.lines[index];
    let rows = index + 1..grid.lines.len();
    let mut names: Vec<String> = grid.row(index).map(str::to_owned).collect();
    if let Some(number) = names.iter().find(|name| header == Header::Guess && is_number(name)) {
        if names.iter().all(|name| name.is_empty() || is_number(name)) {
            let error = grid.refuse(line, "this line holds numbers, not column names");
            return Err(
                error.hint(grid.cure("put the names in a row above it", "say --header-line 0 if there is no header"))
            );
        }
        grid.warn(index, format!("`{number}` is taken for a column's name, but may be data; --header-line settles it"));
    }
    if index > 0 {
        let cure = if header == Header::Guess { " If that is wrong, give --header-line." } else { "" };
        grid.notes
            .push(format!("The column names are taken from line {line}; what stands above it is left out.{cure}"));
    }
    if has_row_names(grid, names.len(), rows.clone()) {
        let first = grid.cell(rows.start, 0);
        grid.warn(rows.start, format!("the row has one cell more than the header, so `{first}` is taken for a row's name, as R writes it. If it is data, give each column a name"));
        names.insert(0, String::new());
    }
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    Ok((names, rows))
}

/// Guesses the header: the first row of words that is at most one cell short of the fullest row, which skips titles.
/// A fuller row of words below it wins only if one of its words heads a numeric or an empty column.
fn guess(grid: &Grid) -> usize {
    let end = grid.lines.len().min(ROWS_SEARCHED);
    let most = (0..end).map(|row| grid.filled(row)).max().unwrap_or(0);
    let lacks_first = |row: usize| grid.cell(row, 0).is_empty();
    let wide =
        (0..end).filter(|&row| grid.filled(row) + 1 >= most && (grid.filled(row) >= most.min(2) || lacks_first(row)));
    let heads_a_column = |row: usize| {
        let is_numeric = |column: usize| {
            let below = || grid.column(column, row + 1..end);
            below().any(is_number) || !below().any(is_word)
        };
        grid.row(row).enumerate().any(|(column, cell)| is_word(cell) && is_numeric(column))
    };
    let wordy = wide.clone().take_while(|&row| !grid.row(row).any(is_number));
    let fuller = |best: usize, row: usize| {
        if grid.filled(row) > grid.filled(best) && heads_a_column(row) { row } else { best }
    };
    wordy.reduce(fuller).or_else(|| wide.clone().find(|&row| grid.filled(row) == most || lacks_first(row))).unwrap_or(0)
}

/// Whether each row starts with a name that has no header cell, as in R's files. Such names are words or count from 1.
/// In a comma-separated file, an unquoted count is not trusted: it may be a number split at its decimal comma.
fn has_row_names(grid: &Grid, names: usize, rows: Range<usize>) -> bool {
    let may_count = grid.delimiter != Some(b',') || grid.quotes_first_cell;
    let is_named = |(count, row): (usize, usize)| {
        let first = grid.cell(row, 0);
        grid.width(row) == names + 1 && (!is_number(first) || may_count && first == count.to_string())
    };
    let is_shifted = grid.delimiter.is_some() && names > 1 && (1..).zip(rows.clone()).all(is_named);
    is_shifted && grid.column(names, rows).any(|cell| !cell.is_empty())
}
