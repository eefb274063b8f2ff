//! Totals and footnotes below the data.

use std::ops::Range;

use super::{
    grid::Grid,
    numbers::{is_number, is_word},
};

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "subtotal"];
/// Words that can head a summary row. They may also be real labels, as `mean` is among kinds of pooling.
const HEADINGS: [&str; 14] =
    ["sum", "average", "avg", "mean", "median", "sd", "std", "stdev", "min", "max", "count", "note", "notes", "source"];
const ROWS_SEARCHED: usize = 20;

pub(super) fn is_total(cell: &str) -> bool {
    TOTALS.contains(&cell.trim_end_matches([':', ' ']).to_lowercase().as_str())
}

/// Finds where the data ends. It drops clear totals and footnotes, keeps doubtful rows, and warns about both.
pub(super) fn start(grid: &mut Grid, rows: Range<usize>, is_labels: &[bool]) -> usize {
    let remarks =
        rows.clone().rev().take(ROWS_SEARCHED).map_while(|row| Some((row, remark(grid, rows.start, row, is_labels)?)));
    let remarks = remarks.collect::<Vec<_>>();
    let mut end = rows.end;
    for (row, (cell, is_sure)) in remarks.into_iter().rev() {
        end = if is_sure { end.min(row) } else { end };
        let fate = if row < end {
            "but is read as data. If it is one, remove it"
        } else {
            "and is left out. If it is data, move it up"
        };
        grid.warn(row, format!("`{cell}` looks like a row of totals or a footnote, {fate}"));
    }
    end
}

/// The cell that marks a row as a summary or a footnote, and whether that is certain. A label that recurs is data.
fn remark(grid: &Grid, first: usize, row: usize, is_labels: &[bool]) -> Option<(String, bool)> {
    let is_alone = is_labels.len() > 1 && grid.filled(row) == 1;
    let leading = grid.row(row).position(|cell| !cell.is_empty());
    grid.row(row).take(is_labels.len()).enumerate().filter(|(_, cell)| is_word(cell)).find_map(|(column, cell)| {
        let mut above = grid.column(column, first..row);
        let [numbers, words] =
            [is_number, is_word].map(|is| above.clone().take(ROWS_SEARCHED).filter(|cell| is(cell)).count());
        let is_stray = !is_labels[column] && numbers > words;
        let heading = cell.split(':').next().unwrap_or_default().trim().to_lowercase();
        let is_heading = is_total(&heading) || HEADINGS.contains(&heading.as_str());
        let is_prose = is_alone && (cell.contains(": ") || cell.starts_with(['*', '#']) || cell.split(' ').count() > 2);
        let is_marked = (is_heading || is_prose || is_alone && is_stray) && !above.any(|other| other == cell);
        // With only two columns, a lone cell may be a candidate that has no result yet.
        let is_sure = is_stray
            || is_total(cell) && !is_labels[column]
            || is_heading && cell.contains(':')
            || is_prose && is_labels.len() > 2;
        is_marked.then(|| (cell.to_owned(), is_sure && leading == Some(column)))
    })
}
