//! Putting cells into delimited text.

use std::collections::BTreeMap;

use calibo_base::Result;

use super::{Cell, Edits};
use crate::read::{
    Decimal,
    grid::Grid,
    text::{decode, numbered},
};

/// A record of `width` cells or more, with `edits` in place of its own.
fn record(mut cells: Vec<String>, edits: &BTreeMap<usize, Cell>, width: usize, marks: (u8, Option<Decimal>)) -> String {
    let (delimiter, decimal) = (char::from(marks.0), marks.1);
    cells.resize(cells.len().max(width), String::new());
    edits.iter().for_each(|(&place, cell)| cells[place] = cell.spelt(decimal));
    let quoted = |cell: String| match cell.contains([delimiter, '"', '\r', '\n']) {
        true => format!("\"{}\"", cell.replace('"', "\"\"")),
        false => cell,
    };
    Vec::from_iter(cells.into_iter().map(quoted)).join(&delimiter.to_string())
}

fn width(edits: &Edits) -> usize {
    edits.values().filter_map(|cells| cells.keys().last()).max().map_or(0, |last| last + 1)
}

/// A comma-separated file of these cells, each on its line.
pub(super) fn new(cells: &Edits, decimal: Option<Decimal>) -> Vec<u8> {
    let (width, none) = (width(cells), BTreeMap::new());
    let line = |line: u64| record(Vec::new(), cells.get(&line).unwrap_or(&none), width, (b',', decimal)) + "\n";
    String::from_iter((1..=cells.keys().last().copied().unwrap_or(0)).map(line)).into()
}

/// The text with `edits`, as UTF-8. A record that has none only gets the separators of any new columns.
pub(super) fn amend(bytes: &[u8], grid: &mut Grid, delimiter: u8, mut edits: Edits) -> Result<Vec<u8>> {
    let text = decode(bytes, grid)?;
    let marks = (delimiter, grid.decimal);
    let width = width(&edits).max(grid.places.last().map_or(0, |last| last + 1));
    let header = grid.header.map_or(0, |row| grid.lines[row]);
    let last = grid.lines.last().copied().unwrap_or(0);
    let added = edits.split_off(&(last + 1));
    // Excel takes text for UTF-8 only if it starts with a byte-order mark.
    let mut amended =
        String::from(if str::from_utf8(bytes).is_ok_and(|own| !own.starts_with('\u{feff}')) { "" } else { "\u{feff}" });
    let mut copied = 0;
    for (line, span, mut cells) in numbered(&text, delimiter, 1).take_while(|(line, ..)| *line <= last) {
        let own = text[span.clone()].trim_end_matches(['\r', '\n']);
        amended += &text[copied..span.start];
        copied = span.start + own.len();
        // The header of R's `write.table` has no cell above the rows' names.
        let is_shifted = line == header && grid.is_shifted;
        cells.splice(..0, is_shifted.then(String::new));
        amended += &match edits.get(&line) {
            Some(edits) => record(cells, edits, width, marks),
            None if is_shifted => record(cells, &BTreeMap::new(), width, marks),
            None if line < header || cells.len() == 1 && width > 2 => own.to_owned(),
            None => own.to_owned() + &char::from(delimiter).to_string().repeat(width.saturating_sub(cells.len())),
        };
    }
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    added.values().for_each(|cells| amended += &format!("{ending}{}", record(Vec::new(), cells, width, marks)));
    amended += if copied < text.len() { &text[copied..] } else { ending };
    Ok(amended.into())
}
