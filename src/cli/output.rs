//! Printing replies and errors.

use std::{
    fmt,
    io::{self, IsTerminal, Write},
};

use calibo_base::number::significant;
use calibo_base::{Error, ErrorKind, Result};
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource, SourceCode};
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
        is_quotable.then(|| {
            (
                NamedSource::new(&*place.file, place.text.clone()),
                LabeledSpan::underline((before.len(), rest.len().min(place.bytes.len()))),
            )
        })
    });
    let is_coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let theme = if is_coloured { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_context_lines(0);
    let mut text = String::new();
    if handler.render_report(&mut text, &Complaint { error, quote }).is_err() {
        text = printable(&error.to_string());
    }
    drop(writeln!(io::stderr(), "{}", text.trim_end()));
}

#[derive(Debug)]
struct Complaint<'a> {
    error: &'a Error,
    quote: Option<(NamedSource<std::sync::Arc<str>>, LabeledSpan)>,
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

impl fmt::Display for Complaint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shortened(&self.error.to_string()))
    }
}

impl std::error::Error for Complaint<'_> {}

impl Diagnostic for Complaint<'_> {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        self.error.advice().map(|advice| Box::new(shortened(advice)) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.quote.as_ref().map(|(source, _)| source as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.quote.iter().map(|(_, span)| span.clone())))
    }
}

/// Lays rows out in columns. The first column is aligned left, and the others right.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0).min(200)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let cell = |(column, (cell, &width)): (usize, (&String, &usize))| {
        if column == 0 { format!("{cell:width$}") } else { format!("  {cell:>width$}") }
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
    match bytes {
        ..10_000 => format!("{bytes} bytes"),
        10_000..1_000_000 => format!("{:.0} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// A count with its noun, such as "1 task" or "2 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
