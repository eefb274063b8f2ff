//! Comma-separated files.

use std::{fs::File, io::Read, path::Path};

use super::{Table, Values};
use crate::error::{Error, Result};

const MOST_BYTES: u64 = 1 << 30;
const MOST_COLUMNS: usize = 10_000;

pub(crate) fn read_file(path: &Path) -> Result<Table> {
    let (file, mut bytes) = (File::open(path), Vec::new());
    file.and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::reading(path, cause))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Error::input(format!("{} is larger than 1 GiB", path.display())).hint("give a sample of its rows"));
    }
    read(&bytes, &path.display().to_string())
}

/// Reads UTF-8 with a header. Spaces around cells and rows with no content are dropped.
pub(crate) fn read(bytes: &[u8], file: &str) -> Result<Table> {
    const SAVE_AS: &str = "save it as UTF-8, separated by commas, with the column names on its first line";
    let refuse = |line: u64, cause: String| Error::input(format!("{file}, line {line}: {cause}")).hint(SAVE_AS);
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(bytes);
    let (mut columns, mut lines) = (Vec::<(String, Vec<String>)>::new(), Vec::new());
    let (mut record, mut line, mut counted) = (csv::StringRecord::new(), 1, 0);
    loop {
        // The reader's own line count stops short of the blank lines and line feeds before a record.
        let from = reader.position().byte() as usize;
        let start = from + bytes[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += memchr::memchr_iter(b'\n', &bytes[counted..start]).count() as u64;
        counted = start;
        if !reader.read_record(&mut record).map_err(|_| refuse(line, "the text is not UTF-8".into()))? {
            break;
        }
        if record.iter().all(str::is_empty) {
            continue;
        }
        if columns.is_empty() {
            check_header(&record).map_err(|cause| refuse(line, cause))?;
            columns = record.iter().map(|name| (name.to_owned(), Vec::new())).collect();
        } else if record.len() == columns.len() {
            columns.iter_mut().zip(&record).for_each(|((_, cells), cell)| cells.push(cell.to_owned()));
            lines.push(line);
        } else {
            return Err(refuse(
                line,
                format!("the row has {} cells, but the header has {}", record.len(), columns.len()),
            ));
        }
    }
    if lines.is_empty() {
        return Err(Error::input(format!("{file} has no rows of data")).hint(SAVE_AS));
    }
    let table = Table::new(columns.into_iter().map(|(name, cells)| (name, Values::Texts(cells))));
    Ok(table.map_err(|error| error.context(file))?.read_from(file, lines))
}

fn check_header(names: &csv::StringRecord) -> std::result::Result<(), String> {
    if names.len() > MOST_COLUMNS {
        Err(format!("the header has more than {MOST_COLUMNS} columns"))
    } else if names.len() == 1 && names[0].contains([';', '\t']) {
        Err("the columns are separated by semicolons or tabs".into())
    } else if let Some(column) = names.iter().position(str::is_empty) {
        Err(format!("column {} has no name; name it, or remove it if it only numbers the rows", column + 1))
    } else if names.iter().all(|name| name.parse::<f64>().is_ok()) {
        Err("the first line holds numbers, not column names".into())
    } else {
        Ok(())
    }
}

/// Numbers are written in full, so that they read back to the same bits.
pub(crate) fn write(table: &Table) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let failed = |cause: &dyn std::error::Error| Error::failure(format!("cannot write CSV: {cause}"));
    writer.write_record(table.names().map(inert)).map_err(|cause| failed(&cause))?;
    for row in 0..table.rows() {
        writer
            .write_record(table.columns().map(|(_, values)| inert(&values.text(row))))
            .map_err(|cause| failed(&cause))?;
    }
    writer.into_inner().map_err(|cause| failed(&cause))
}

/// Text that a spreadsheet would run as a formula gets a leading apostrophe.
fn inert(cell: &str) -> String {
    let is_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::{Table, Values, read, write};

    #[test]
    fn messages_count_lines_as_an_editor_does() {
        let table = read(b"\xef\xbb\xbfa, b\r\n\r\n1,\"two\nlines\"\r\n,\r\nx,3\r\n", "t.csv").unwrap();
        assert_eq!(table.texts("b").unwrap(), ["two\nlines", "3"]);
        assert!(table.numbers("a").unwrap_err().to_string().starts_with("t.csv, line 6: column `a` holds `x`"));
    }

    #[test]
    fn numbers_survive_and_formulas_stay_text() {
        let numbers = vec![0.1 + 0.2, -1e-300, 3.0];
        let labels = Values::Texts(vec!["=1+1".into(), "-2".into(), "a,b".into()]);
        let table = Table::new([("x", Values::Numbers(numbers.clone())), ("label", labels)]).unwrap();
        let back = read(&write(&table).unwrap(), "t.csv").unwrap();
        assert_eq!(back.numbers("x").unwrap(), numbers);
        assert_eq!(back.texts("label").unwrap(), ["'=1+1", "-2", "a,b"]);
    }
}
