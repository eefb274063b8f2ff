//! Reads and writes tables in any format, with the notes that end up in their captions.

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use calibo_engine::{
    coordinates::{Coordinates, Scalar},
    operation::{Artifact, Input, Inputs},
};
use calibo_table::{
    binary, csv, frame,
    read::{self, Content, Options},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const NOTES: &str = "notes.txt";

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Csv,
    Parquet,
}

/// Reads a table, or returns `None` if `name` lacks a table's extension. Messages call the file `label`.
pub fn decode(name: &str, bytes: impl FnOnce() -> Result<std::sync::Arc<[u8]>>, label: &str) -> Option<Result<Table>> {
    // The engine calls a project's file `file.EXTENSION`. Any other CSV was written by calibo or by a program.
    let options = match name.rsplit_once('.')? {
        (_, "bin") => {
            return Some(bytes().and_then(|bytes| binary::decode(&bytes).map_err(|error| error.context(label))));
        }
        ("file", "csv" | "txt" | "gz" | "zst" | "zip") | (_, "tsv" | "xlsx" | "npy" | "parquet") => Options::default(),
        (_, "csv") => Options::verbatim(),
        _ => return None,
    };
    Some(bytes().and_then(|bytes| read::table(&*bytes, label, &options)))
}

/// Reads a sample sheet.
pub fn read_sheet(path: &std::path::Path) -> Result<Table> {
    read::file(path, &Options { content: Content::Samples, ..Options::default() })
}

/// The first table among an input's files.
pub fn read(input: &dyn Input) -> Result<Table> {
    let label = input.label();
    let table = input.names().into_iter().find_map(|name| decode(name, || input.read(name), &label));
    table.unwrap_or_else(|| {
        Err(Error::input(format!("{label} holds no table"))
            .hint("give a file that ends in .csv, .tsv, .xlsx, .parquet or .npy"))
    })
}

/// Stacks a port's tables, and collects their distinct notes. If `with_axes`, each table's axes become columns.
pub fn gather(inputs: &Inputs, port: &str, with_axes: bool) -> Result<(Table, Vec<String>)> {
    let mut whole = Table::default();
    let mut all_notes = Vec::new();
    for input in inputs.many(port) {
        let table = read(input)?;
        let is_added = |(axis, _): &(String, _)| with_axes && !table.names().any(|name| name == axis);
        let axes = coordinate_columns(input.coordinates(), table.rows()).filter(is_added);
        let columns = axes.chain(table.columns().map(|(name, values)| (name.to_owned(), values.clone())));
        whole.append(&Table::new(columns)?.noting(table.notes().to_vec()));
        all_notes.extend(notes(input, &table)?);
    }
    let mut seen = std::collections::HashSet::new();
    all_notes.retain(|note| seen.insert(note.clone()));
    Ok((whole, all_notes))
}

/// A table of one row.
pub fn row<'a>(
    texts: impl IntoIterator<Item = (&'a str, String)>,
    numbers: impl IntoIterator<Item = (&'a str, f64)>,
) -> Result<Table> {
    let texts = texts.into_iter().map(|(name, text)| (name, Values::Texts(vec![text])));
    Table::new(texts.chain(numbers.into_iter().map(|(name, number)| (name, Values::Numbers(vec![number])))))
}

/// The notes that came with an input, followed by those that arose from reading its `table`.
pub fn notes(input: &dyn Input, table: &Table) -> Result<Vec<String>> {
    let passed = if input.names().contains(&NOTES) { input.read(NOTES)? } else { [].into() };
    Ok(String::from_utf8_lossy(&passed).lines().map(str::to_owned).chain(table.notes().iter().cloned()).collect())
}

/// Writes a table and its notes for other operations to read, in calibo's binary format.
pub fn pass_on(table: &Table, notes: &[String]) -> Result<Artifact> {
    Ok(with_notes(Artifact::default().with("table.bin", binary::encode(table)?), notes))
}

/// Writes a table in a format that people can open too.
pub fn write(table: &Table, format: Format) -> Result<Artifact> {
    Ok(match format {
        Format::Csv => write_csv(table)?,
        Format::Parquet => Artifact::default().with("table.parquet", frame::write_parquet(table)?),
    })
}

/// An artifact of one file, `table.csv`.
pub fn write_csv(table: &Table) -> Result<Artifact> {
    Ok(Artifact::default().with("table.csv", csv::write(table)?))
}

pub fn with_notes(artifact: Artifact, notes: &[String]) -> Artifact {
    if notes.is_empty() { artifact } else { artifact.with(NOTES, notes.join("\n")) }
}

/// A column for each axis, repeated over `rows`.
pub fn coordinate_columns(coordinates: &Coordinates, rows: usize) -> impl Iterator<Item = (String, Values)> {
    coordinates.0.iter().map(move |(axis, value)| {
        let values = match *value {
            Scalar::Integer(whole) => Values::Integers(vec![whole; rows]),
            Scalar::Number(number) => Values::Numbers(vec![number; rows]),
            _ => Values::Texts(vec![value.to_string(); rows]),
        };
        (axis.to_string(), values)
    })
}
