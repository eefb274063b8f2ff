//! Delimited text, in any of the encodings that spreadsheets write.

use std::{borrow::Cow, ops::Range};

use calibo_base::{Error, Result};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv_core::{ReadRecordResult, ReaderBuilder};
use encoding_rs::UTF_8;

use super::{Content, Options, grid::Grid, limits::MAX_COLUMNS};

const DELIMITERS: [u8; 4] = [b'|', b',', b';', b'\t'];
const ROWS_SNIFFED: usize = 100;

pub(super) fn grid<'a>(bytes: &[u8], name: &'a str, options: &Options) -> Result<Grid<'a>> {
    let mut grid = Grid::new(name, options.content);
    let is_verbatim = options.content == Content::Verbatim;
    let text = decode(bytes, &mut grid)?;
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let (declared, body, line) = match *first.trim_end_matches('\r').trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter @ ..128, ..] if !is_verbatim => {
            (Some(delimiter), rest, 2)
        }
        _ => (None, &*text, 1),
    };
    let delimiter = options.delimiter.or(declared).map_or_else(|| sniff(body, &grid), Ok)?;
    grid.delimiter = Some(delimiter);
    for (start, span, cells) in numbered(body, delimiter, line) {
        let raw = &body[span];
        let has_break = cells.iter().any(|cell| cell.contains('\n'));
        if has_break && raw.matches('"').count() % 2 == 1 {
            return Err(grid.refuse_line(start, "a quotation mark is never closed").hint("close it, or remove it"));
        }
        // Two quotation marks used as ditto marks merge all the rows between them into one cell.
        let is_row = |text: &str| cells.len() > 1 && text.split(delimiter as char).count() == cells.len();
        let is_told = is_verbatim || options.delimiter.is_some();
        if has_break && !is_told && cells.iter().any(|cell| cell.lines().skip(1).any(is_row)) {
            let cause = "a quotation mark may be a ditto mark, or open one cell that holds the next lines";
            let cure =
                grid.cure("remove the mark or the line breaks", "name the separator by --delimiter if it is one cell");
            return Err(grid.refuse_line(start, cause).hint(cure));
        }
        grid.quotes_first_cell |= raw.starts_with('"') && !grid.lines.is_empty();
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

/// Each record's line, counted from `line`, its byte range and its cells.
pub(crate) fn numbered(
    body: &str,
    delimiter: u8,
    mut line: u64,
) -> impl Iterator<Item = (u64, Range<usize>, Vec<String>)> {
    records(body, delimiter).map(move |(span, cells)| {
        // A record's span includes the blank lines before it.
        let record = body.get(span.clone()).unwrap_or_default();
        let blank = record.len() - record.trim_start_matches(['\r', '\n']).len();
        let start = line + record[..blank].matches('\n').count() as u64;
        line += memchr::memchr_iter(b'\n', record.as_bytes()).count() as u64;
        (start, if record.is_empty() { 0..0 } else { span.start + blank..span.end }, cells)
    })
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

/// The text of a file. A byte-order mark names its encoding, and otherwise `chardetng` does.
pub(crate) fn decode<'a>(bytes: &'a [u8], grid: &mut Grid) -> Result<Cow<'a, str>> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector is slow, and would call valid UTF-8 that in any case.
    detector.feed(if str::from_utf8(bytes).is_ok() { &[] } else { bytes }, true);
    let (text, encoding, is_damaged) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    if is_damaged || text.contains('\0') {
        return Err(Error::input(format!("{} is not a table, or its text is damaged", grid.name))
            .hint("give CSV or TSV in UTF-8, xlsx, Parquet or .npy, as it is or packed by gzip, zstd or zip"));
    }
    grid.notes.extend((encoding != UTF_8).then(|| format!("The text is read as {}.", encoding.name())));
    // Old Macs end their lines with a carriage return alone.
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n").into() })
}

/// The delimiter that splits the most rows into the same number of cells, at least two.
fn sniff(body: &str, grid: &Grid) -> Result<u8> {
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
        let cause =
            format!("{}: its cells may be separated by {:?} or by {:?}", grid.name, best as char, rival as char);
        return Err(
            Error::input(cause).hint(grid.cure("put every cell in quotation marks", "say which by --delimiter"))
        );
    }
    Ok(scored.last().map_or(b',', |&(_, delimiter)| delimiter))
}
