//! Writing comma-separated files.

use calibo_base::{Error, Result, table::Table};

/// Writes a table for people, who may open it in a spreadsheet. calibo reads it back to the same cells.
pub fn write(table: &Table) -> Result<Vec<u8>> {
    write_cells(table, inert)
}

/// Writes a table for a program, with every cell as it is.
pub fn write_plain(table: &Table) -> Result<Vec<u8>> {
    write_cells(table, str::to_owned)
}

/// Numbers are written in full, so that they read back to the same bits.
fn write_cells(table: &Table, spell: fn(&str) -> String) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let failed = |cause: &dyn std::error::Error| Error::failure(format!("cannot write CSV: {cause}"));
    writer.write_record(table.names().map(spell)).map_err(|cause| failed(&cause))?;
    for row in 0..table.rows() {
        writer
            .write_record(table.columns().map(|(_, values)| spell(&values.text(row))))
            .map_err(|cause| failed(&cause))?;
    }
    writer.into_inner().map_err(|cause| failed(&cause))
}

/// Whether a spreadsheet would run the cell as a formula. Leading apostrophes are ignored, so `'=1` is escaped too.
fn is_formula(cell: &str) -> bool {
    let cell = cell.trim_start_matches('\'');
    cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err()
}

/// Escapes a formula with a leading apostrophe, so that a spreadsheet shows it as text.
pub(super) fn inert(cell: &str) -> String {
    if is_formula(cell) { format!("'{cell}") } else { cell.to_owned() }
}

/// Undoes `inert`.
pub(super) fn revived(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::{Table, write};
    use crate::read::{self, Options};
    use calibo_base::table::Values;

    fn read(bytes: &[u8]) -> Table {
        read::table(bytes, "t.csv", &Options::default()).unwrap()
    }

    #[test]
    fn messages_count_lines_as_an_editor_does() {
        let table = read(b"\xef\xbb\xbfa, b\r\n\r\n1,\"two\nlines\"\r\n,\r\nx,3\r\n");
        assert_eq!(table.texts("b").unwrap(), ["two\nlines", "3"]);
        assert!(table.numbers("a").unwrap_err().to_string().starts_with("t.csv, line 6: column `a` holds `x`"));
    }

    #[test]
    fn numbers_survive_and_formulas_stay_text() {
        let numbers = vec![0.1 + 0.2, -1e-300, 3.0];
        let labels = Values::Texts(vec!["=1+1".into(), "-2".into(), "'-a,b".into()]);
        let table = Table::new([("x", Values::Numbers(numbers.clone())), ("label", labels)]).unwrap();
        let bytes = write(&table).unwrap();
        assert!(String::from_utf8_lossy(&bytes).contains(",'=1+1\n"));
        let back = read(&bytes);
        assert_eq!(back.numbers("x").unwrap(), numbers);
        assert_eq!(back.texts("label").unwrap(), ["=1+1", "-2", "'-a,b"]);
    }
}
