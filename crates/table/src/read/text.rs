//! Delimited text, in any of the encodings that spreadsheets write.

use std::{borrow::Cow, ops::Range};

use calibo_base::{Error, Result};
use csv_core::{ReadRecordResult, ReaderBuilder};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{Content, Options, grid::Grid, limits::MAX_COLUMNS};

/// In a tie the last wins, since commas also stand inside numbers.
const DELIMITERS: [u8; 4] = [b'|', b',', b';', b'\t'];
const MAX_WARNINGS: usize = 5;
const ROWS_SNIFFED: usize = 100;

pub(super) fn grid<'a>(bytes: &[u8], name: &'a str, options: &Options) -> Result<Grid<'a>> {
    let mut grid = Grid::new(name, options.content);
    let is_verbatim = options.content == Content::Verbatim;
    let text = decode(bytes, &mut grid);
    if text.contains('\0') {
        return Err(Error::input(format!("{name} is not a table"))
            .hint("give a CSV, TSV, xlsx, Parquet or .npy file, as it is or packed by gzip, zstd or zip"));
    }
    // Old Macs end their lines with a carriage return alone.
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n").into() };
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let (declared, body, mut line) = match *first.trim_end_matches('\r').trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter @ ..128, ..] if !is_verbatim => {
            (Some(delimiter), rest, 2)
        }
        _ => (None, &*text, 1),
    };
    let delimiter = options.delimiter.or(declared).unwrap_or_else(|| sniff(body, &mut grid));
    grid.delimiter = Some(delimiter);
    for (span, cells) in records(body, delimiter) {
        // A record's span includes the blank lines before it.
        let record = body.get(span).unwrap_or_default();
        let raw = record.trim_start_matches(['\r', '\n']);
        let start = line + record[..record.len() - raw.len()].matches('\n').count() as u64;
        line += memchr::memchr_iter(b'\n', record.as_bytes()).count() as u64;
        let has_break = cells.iter().any(|cell| cell.contains('\n'));
        if has_break && raw.matches('"').count() % 2 == 1 {
            return Err(grid.refuse(start, "a quotation mark is never closed").hint("close it, or remove it"));
        }
        // Two quotation marks used as ditto marks merge all the rows between them into one cell.
        let is_row = |text: &str| cells.len() > 1 && text.split(delimiter as char).count() == cells.len();
        if has_break && grid.notes.len() < MAX_WARNINGS && cells.iter().any(|cell| cell.lines().skip(1).any(is_row)) {
            grid.notes.push(format!("Warning: a quotation mark on line {start} makes one cell of what look like further rows. If they are, remove it."));
        }
        grid.quotes_first_cell = raw.starts_with('"');
        let cells = cells.iter().map(|cell| unquoted(cell, is_verbatim));
        grid.push(start, cells).map_err(|error| error.context(format_args!("{name}, line {start}")))?;
    }
    Ok(grid)
}

/// Strips quotation marks that follow a space, which the CSV reader treats as part of the cell.
fn unquoted(cell: &str, verbatim: bool) -> &str {
    let inner = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| !verbatim && cell.starts_with(' ')).unwrap_or(cell)
}

/// Each record's byte range and cells. A record that is too wide is cut one cell past the limit.
fn records(body: &str, delimiter: u8) -> impl Iterator<Item = (Range<usize>, Vec<String>)> {
    let mut reader = ReaderBuilder::new().delimiter(delimiter).build();
    let mut at = 0;
    let mut text = vec![0; 1024];
    let mut ends = vec![0; MAX_COLUMNS + 2];
    std::iter::from_fn(move || {
        let start = at;
        let mut length = 0;
        let mut count = 0;
        loop {
            let (result, read, written, ended) =
                reader.read_record(&body.as_bytes()[at..], &mut text[length..], &mut ends[1 + count..]);
            (at, length, count) = (at + read, length + written, count + ended);
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => text.resize(2 * length, 0),
                ReadRecordResult::End => return None,
                ReadRecordResult::Record | ReadRecordResult::OutputEndsFull => break,
            }
        }
        let cells = ends[..=count].windows(2).map(|ends| text.get(ends[0]..ends[1]).unwrap_or_default());
        Some((start..at, cells.map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()))
    })
}

fn decode<'a>(bytes: &'a [u8], grid: &mut Grid) -> Cow<'a, str> {
    let foreign = str::from_utf8(bytes).err().map(|error| error.valid_up_to());
    let unmarked = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ => foreign.map_or(UTF_8, |_| WINDOWS_1252),
    };
    let (text, encoding, _) = unmarked.decode(bytes);
    if let Some(at) = foreign.filter(|_| encoding.is_ascii_compatible()) {
        let end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
        let line = 1 + memchr::memchr_iter(end, &bytes[..at]).count();
        let name = encoding.name().replace("windows", "Windows");
        grid.notes.push(format!(
            "Warning: line {line} is not UTF-8, and the file is read as {name}. If letters look wrong, save it as UTF-8."
        ));
    }
    text
}

/// Guesses the delimiter: the one that splits the most rows into the same number of cells, at least two.
fn sniff(body: &str, grid: &mut Grid) -> u8 {
    let agreement = |delimiter: u8| {
        let records = records(body, delimiter).take(ROWS_SNIFFED).map(|(_, cells)| cells);
        // Don't count a row whose commas all lie between digits if it also holds another delimiter.
        let is_split = |cells: &Vec<String>| {
            let is_number_cut = |pair: &[String]| {
                pair[0].ends_with(|c: char| c.is_ascii_digit()) && pair[1].starts_with(|c: char| c.is_ascii_digit())
            };
            let has_other = delimiter == b',' && cells.iter().any(|cell| cell.contains([';', '\t', '|']));
            cells.len() > 1 && !(has_other && cells.windows(2).all(is_number_cut))
        };
        let widths: Vec<usize> = records.filter(is_split).map(|cells| cells.len()).collect();
        // A row may lack its last cell, and R's header lacks its first.
        let near = |width: usize| widths.iter().filter(|&&other| other == width || other + 1 == width).count();
        Some((widths.iter().map(|&width| near(width)).max()?, delimiter))
    };
    let mut scored: Vec<(usize, u8)> = DELIMITERS.into_iter().filter_map(agreement).collect();
    scored.sort_by_key(|&(rows, _)| rows);
    if let [.., (rival_rows, rival), (rows, best)] = scored[..]
        && rival_rows == rows
    {
        let (best, rival) = (best as char, rival as char);
        grid.notes.push(format!(
            "Warning: the lines are split at {best:?}, but {rival:?} splits them as evenly; --delimiter settles it."
        ));
    }
    scored.last().map_or(b',', |&(_, delimiter)| delimiter)
}
