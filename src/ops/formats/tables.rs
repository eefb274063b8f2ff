//! A table in any format, and the notes that travel with it to its caption.

use serde::{Deserialize, Serialize};

use super::binary;
use crate::{
    engine::{
        coordinates::{Coordinates, Scalar},
        operation::{Artifact, Input},
    },
    error::{Error, Result},
    table::{Table, Values, csv, frame, npy},
};

const NOTES: &str = "notes.txt";

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Csv,
    Parquet,
}

/// `None` if the name's ending is not a table's. Messages call the file `label`.
pub fn decode(name: &str, bytes: impl FnOnce() -> Result<std::sync::Arc<[u8]>>, label: &str) -> Option<Result<Table>> {
    let parse: fn(&[u8], &str) -> Result<Table> = match name.rsplit('.').next()? {
        "bin" => |bytes, label| binary::decode(bytes).map_err(|error| error.context(label)),
        "csv" => csv::read,
        "npy" => npy::read,
        "parquet" => frame::read_parquet,
        _ => return None,
    };
    Some(bytes().and_then(|bytes| parse(&bytes, label)))
}

/// The first table among an input's files.
pub fn read(input: &dyn Input) -> Result<Table> {
    let label = input.label();
    let table = input.names().into_iter().find_map(|name| decode(name, || input.read(name), &label));
    table.unwrap_or_else(|| {
        Err(Error::input(format!("{label} holds no table")).hint("give a file that ends in .csv, .parquet or .npy"))
    })
}

pub fn notes(input: &dyn Input) -> Result<Vec<String>> {
    if !input.names().contains(&NOTES) {
        return Ok(Vec::new());
    }
    Ok(String::from_utf8_lossy(&input.read(NOTES)?).lines().map(str::to_owned).collect())
}

/// For other operations to read.
pub fn pass_on(table: &Table, notes: &[String]) -> Result<Artifact> {
    Ok(with_notes(Artifact::default().with("table.bin", binary::encode(table)?), notes))
}

/// For people to read too.
pub fn write(table: &Table, format: Format) -> Result<Artifact> {
    Ok(match format {
        Format::Csv => Artifact::default().with("table.csv", csv::write(table)?),
        Format::Parquet => Artifact::default().with("table.parquet", frame::write_parquet(table)?),
    })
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
