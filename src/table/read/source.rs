//! From a file's bytes to a table, whatever its format.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use super::{Options, numbers, text, xlsx};
use crate::{
    error::{Error, Result},
    table::{Table, frame, npy},
};

const MOST_BYTES: u64 = 1 << 30;

/// A table, and what had to be assumed or left out to read it.
pub(crate) struct Sheet {
    pub table: Table,
    pub notes: Vec<String>,
}

/// The path `-` is standard input.
pub(crate) fn file(path: &Path, options: &Options) -> Result<Sheet> {
    let (is_piped, mut bytes) = (path == Path::new("-"), Vec::new());
    let name = if is_piped { "standard input".to_owned() } else { path.display().to_string() };
    let mut read = |source: &mut dyn Read| source.take(MOST_BYTES + 1).read_to_end(&mut bytes).map(|size| size as u64);
    let size = match path.metadata().map(|found| found.len()) {
        _ if is_piped => read(&mut io::stdin()),
        Ok(size) if size > MOST_BYTES => Ok(size),
        _ => File::open(path).and_then(|mut file| read(&mut file)),
    };
    if size.map_err(|cause| Error::reading(path, cause))? > MOST_BYTES {
        return Err(Error::input(format!("{name} is larger than 1 GiB")).hint("give a sample of its rows"));
    }
    table(&bytes, &name, options)
}

/// The format is told by the first bytes. Messages call the file `name`.
pub(crate) fn table(bytes: &[u8], name: &str, options: &Options) -> Result<Sheet> {
    let mut notes = Vec::new();
    let mut table = if bytes.starts_with(b"PAR1") && bytes.contains(&0) {
        let table = frame::read_parquet(bytes, name)?;
        let named: Vec<String> =
            table.names().filter(|name| !name.starts_with("__index_level_")).map(str::to_owned).collect();
        table.only(&named)?.read_from(name, None)
    } else if bytes.starts_with(b"\x93NUMPY") {
        npy::read(bytes, name)?.read_from(name, None)
    } else if bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(
            Error::input(format!("{name} is an old or an encrypted Excel file")).hint("save it as .xlsx or .csv")
        );
    } else {
        let is_workbook = bytes.starts_with(b"PK\x03\x04");
        let mut grid = if is_workbook {
            xlsx::grid(bytes, name, options, &mut notes)?
        } else {
            text::grid(bytes, name, options, &mut notes)?
        };
        let mut columns = grid.columns(options.header, &mut notes)?;
        if !options.verbatim {
            numbers::normalise(&mut columns, &grid, options.decimal, &mut notes)?;
        }
        grid.table(columns)?
    };
    if !options.verbatim {
        table = table.composed()?;
        notes.extend(missing(&table));
    }
    Ok(Sheet { table, notes })
}

fn missing(table: &Table) -> Option<String> {
    let counts =
        table.columns().map(|(name, cells)| (name, (0..table.rows()).filter(|&row| cells.is_missing(row)).count()));
    let counts: Vec<String> =
        counts.filter(|&(_, count)| count > 0).map(|(name, count)| format!("{count} in `{name}`")).collect();
    (!counts.is_empty()).then(|| format!("Missing values: {}.", counts.join(", ")))
}
