//! Printing replies and errors.

use std::io::{self, IsTerminal, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use calibo_base::{Error, ErrorKind, Result, number::significant};
use console::{Alignment, measure_text_width, pad_str};
use indicatif::DecimalBytes;
use serde::Serialize;
use serde_json::{Value, json};

/// A command's output, as text and as JSON.
pub struct Reply {
    pub text: String,
    pub json: Value,
    pub status: u8,
}

impl Reply {
    pub fn new(text: String, json: impl Serialize) -> Result<Self> {
        Ok(Self {
            text,
            json: serde_json::to_value(json).map_err(|cause| Error::failure(cause.to_string()))?,
            status: 0,
        })
    }
}

pub fn finish(reply: Result<Reply>, as_json: bool) -> u8 {
    let reply = reply.unwrap_or_else(|error| {
        complain(&error);
        let status = if error.kind() == ErrorKind::Input { 2 } else { 1 };
        Reply { text: String::new(), json: json!({ "error": error.to_string(), "hint": error.advice() }), status }
    });
    let text = if as_json { format!("{:#}\n", reply.json) } else { printable(&reply.text) };
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            note(&format!("cannot write the output: {cause}"));
            1
        }
        _ => reply.status,
    }
}

/// Prints a line on standard error, and ignores a failure to do so.
pub fn note(line: &str) {
    drop(writeln!(io::stderr(), "{}", printable(line)));
}

/// Replaces control characters, so that text from a file cannot send commands to the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
}

pub fn complain(error: &Error) {
    const LONGEST_QUOTED: usize = 400;
    // The line at fault is quoted up to its end, unless it would flood the screen.
    let quote = error.place().and_then(|place| {
        let (before, from_here) = place.text.split_at_checked(place.bytes.start)?;
        let (start, rest) = (before.rsplit('\n').next()?, from_here.split('\n').next()?);
        let is_quotable =
            start.len() + rest.len() <= LONGEST_QUOTED && printable(&place.text) == *place.text && !rest.is_empty();
        let fault = AnnotationKind::Primary.span(before.len()..before.len() + rest.len().min(place.bytes.len()));
        is_quotable.then(|| Snippet::source(&*place.text).path(&*place.file).annotation(fault))
    });
    let report = Group::with_title(Level::ERROR.primary_title(shortened(&error.to_string())))
        .elements(quote)
        .elements(error.advice().map(|advice| Level::HELP.message(shortened(advice))));
    let is_coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
    drop(writeln!(io::stderr(), "{}", renderer.render(&[report])));
}

fn shortened(text: &str) -> String {
    const MOST: usize = 2000;
    let characters: Vec<char> = printable(text).chars().collect();
    match characters.len() {
        ..=MOST => String::from_iter(characters),
        length => format!(
            "{} … {}",
            String::from_iter(&characters[..MOST / 2]),
            String::from_iter(&characters[length - MOST / 2..])
        ),
    }
}

/// Lays rows out in columns. The first column is aligned left, and the others right.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| measure_text_width(cell)).max().unwrap_or(0).min(200)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let cell = |(column, (cell, &width)): (usize, (&String, &usize))| {
        let (gap, side) = if column == 0 { ("", Alignment::Left) } else { ("  ", Alignment::Right) };
        format!("{gap}{}", pad_str(cell, width, side, None))
    };
    rows.iter()
        .map(|row| row.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end().to_owned() + "\n")
        .collect()
}

/// Five significant digits.
pub fn number(value: f64) -> String {
    significant(value, 5)
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.1} s"),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn size(bytes: u64) -> String {
    DecimalBytes(bytes).to_string()
}

/// A count with its noun, such as "1 task" or "2 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
