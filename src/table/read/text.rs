//! Delimited text, in any of the encodings that spreadsheets write.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{Options, grid::Grid};
use crate::error::{Error, Result};

/// In a tie the last wins, since commas also stand inside numbers.
const DELIMITERS: [u8; 4] = [b'|', b',', b';', b'\t'];
const MOST_WARNINGS: usize = 5;
const ROWS_SNIFFED: usize = 100;

pub(super) fn grid<'a>(bytes: &[u8], name: &'a str, options: &Options, notes: &mut Vec<String>) -> Result<Grid<'a>> {
    let text = decode(bytes);
    if text.contains('\0') {
        return Err(Error::input(format!("{name} is not a table")).hint("give a CSV, TSV, xlsx, Parquet or .npy file"));
    }
    // Old Macs end their lines with a carriage return alone.
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n").into() };
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let (declared, body, mut line) = match first.trim_end_matches('\r').trim_matches('"').to_lowercase().as_bytes() {
        [b's', b'e', b'p', b'=', delimiter, ..] if !options.verbatim => (Some(*delimiter), rest.as_bytes(), 2),
        _ => (None, text.as_bytes(), 1),
    };
    let delimiter = options.delimiter.or(declared).unwrap_or_else(|| sniff(body));
    let (mut grid, mut reader) = (Grid::new(name, Some(delimiter)), reader(body, delimiter));
    let (mut record, mut counted) = (csv::StringRecord::new(), 0);
    loop {
        // The reader's own line count stops short of the blank lines and line feeds before a record.
        let from = reader.position().byte() as usize;
        let start = from + body[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += memchr::memchr_iter(b'\n', &body[counted..start]).count() as u64;
        counted = start;
        if !reader.read_record(&mut record).map_err(|cause| grid.refuse(line, cause.to_string()))? {
            return Ok(grid);
        }
        let raw = &body[start..reader.position().byte() as usize];
        let has_break = record.iter().any(|cell| cell.contains('\n'));
        if has_break && memchr::memchr_iter(b'"', raw).count() % 2 == 1 {
            return Err(grid.refuse(line, "a quotation mark is never closed").hint("close it, or remove it"));
        }
        // Two ditto marks make one cell of all the rows between them.
        let is_row =
            |text: &str| record.len() > 1 && text.bytes().filter(|&byte| byte == delimiter).count() + 1 == record.len();
        if has_break && notes.len() < MOST_WARNINGS && record.iter().any(|cell| cell.lines().skip(1).any(is_row)) {
            notes.push(format!("Warning: a quotation mark on line {line} makes one cell of what look like further rows. If they are, remove it."));
        }
        grid.push(line, record.iter().map(|cell| unquoted(cell, options.verbatim).to_owned()).collect())?;
    }
}

/// After a space, the CSV reader takes a quotation mark for part of the cell.
fn unquoted(cell: &str, verbatim: bool) -> &str {
    let inner = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| !verbatim && cell.starts_with(' ')).unwrap_or(cell).trim()
}

fn reader(body: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(body)
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let unmarked = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ => WINDOWS_1252,
    };
    match (Encoding::for_bom(bytes), str::from_utf8(bytes)) {
        (None, Ok(text)) if unmarked == WINDOWS_1252 => text.into(),
        _ => unmarked.decode(bytes).0,
    }
}

/// The delimiter that gives the most rows one width, of at least two cells.
fn sniff(body: &[u8]) -> u8 {
    let agreement = |delimiter: u8| {
        let records = reader(body, delimiter).into_byte_records().take(ROWS_SNIFFED).flatten();
        let widths: Vec<usize> = records.map(|record| record.len()).filter(|&width| width > 1).collect();
        // A row may lack its last cell, and R's header lacks its first.
        let near = |width: usize| widths.iter().filter(|&&other| other == width || other + 1 == width).count();
        widths.iter().map(|&width| near(width)).max()
    };
    let scored = DELIMITERS.into_iter().filter_map(|delimiter| Some((delimiter, agreement(delimiter)?)));
    scored.max_by_key(|&(_, rows)| rows).map_or(b',', |(delimiter, _)| delimiter)
}
