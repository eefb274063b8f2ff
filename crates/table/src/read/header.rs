//! Finding the column names.

use calibo_base::{Error, Result};

use super::{
    Header,
    grid::Grid,
    numbers::{is_number, is_word},
};

const ROWS_SEARCHED: usize = 50;
pub(super) const HINT: &str = "name the line with the column names by --header-line, or the separator by --delimiter";

/// The name of each column, which may be empty. It also records which row holds the names.
pub(super) fn names(grid: &mut Grid, header: Header) -> Result<Vec<String>> {
    let row = match header {
        _ if grid.lines.is_empty() => {
            let error = Error::input(format!("{} is empty", grid.name));
            return Err(error.hint("give a table with the column names in its first row"));
        }
        Header::None => return Ok((1..=grid.width(0)).map(|column| column.to_string()).collect()),
        Header::Line(line) => {
            grid.lines.binary_search(&line).map_err(|_| grid.refuse_line(line, "there is no header here").hint(HINT))?
        }
        Header::Guess => find(grid),
    };
    let line = grid.lines[row];
    let mut names: Vec<String> = grid.row(row).map(str::to_owned).collect();
    if let Some(number) = names.iter().find(|name| header == Header::Guess && is_number(name)) {
        let error = grid.refuse(row, format!("`{number}` may be a column's name, or data under no header"));
        let options =
            format!("say --header-line {line} if this line holds the names, and --header-line 0 if none does");
        return Err(error.hint(grid.cure("head each column with a word", &options)));
    }
    if row > 0 {
        grid.notes.push(format!("The column names are taken from line {line}; what stands above it is left out."));
    }
    let below = row + 1..grid.lines.len();
    // R's `write.table` quotes each row's name, and gives those names no cell in the header.
    grid.is_shifted = grid.quotes_first_cell
        && below.clone().all(|row| grid.width(row) == names.len() + 1)
        && below.clone().any(|row| !grid.cell(row, names.len()).is_empty());
    if grid.is_shifted {
        names.insert(0, String::new());
    } else if grid.delimiter.is_none() {
        names.resize(below.map(|row| grid.width(row)).fold(names.len(), usize::max), String::new());
    }
    grid.header = Some(row);
    Ok(names)
}

/// The first row of words that is at most one cell short of a full row, which skips titles. A fuller row of words below
/// it wins only if one of its words heads a numeric or an empty column.
fn find(grid: &Grid) -> usize {
    let rows = Vec::from_iter(0..grid.lines.len().min(ROWS_SEARCHED));
    let is_wordy = |&row: &usize| !grid.row(row).any(is_number);
    let mut fills = Vec::from_iter(rows.iter().map(|&row| grid.filled(row)));
    let wordy_fill = rows.iter().copied().filter(is_wordy).map(|row| fills[row]).max();
    fills.sort_unstable();
    // The median, since marks in the margin make a few rows fuller than the header.
    let full = fills[fills.len() / 2].max(wordy_fill.unwrap_or(0));
    let lacks_first = |row: usize| grid.cell(row, 0).is_empty() && grid.filled(row) + 1 == grid.width(row);
    let is_wide = |&row: &usize| grid.filled(row) + 1 >= full && (grid.filled(row) >= full.min(2) || lacks_first(row));
    let mut wide = rows.iter().copied().filter(is_wide);
    let heads_a_column = |row: usize| {
        let is_numeric = |column: usize| {
            let below = || grid.column(column, &rows[row + 1..]);
            below().any(is_number) || !below().any(is_word)
        };
        grid.row(row).all(|cell| cell.is_empty() || is_word(cell))
            && grid.row(row).enumerate().any(|(column, cell)| is_word(cell) && is_numeric(column))
    };
    let fuller = |best, row| if grid.filled(row) > grid.filled(best) && heads_a_column(row) { row } else { best };
    let of_words = wide.clone().take_while(is_wordy).reduce(fuller);
    of_words.or_else(|| wide.find(|&row| grid.filled(row) >= full || lacks_first(row))).unwrap_or(0)
}
