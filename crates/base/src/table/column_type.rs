//! Whether a column holds numbers or labels.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::Table;
use crate::{Error, Result};

/// In a column with more distinct numbers than this, a stray word is treated as a typing error.
const FEW: usize = 12;

/// What a column's cells are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    /// Amounts.
    Numbers,
    /// Names of levels.
    Labels,
    /// A few repeated numbers mixed with repeated words, such as 0.8, 1.0 and `sqrt`. All of them count as labels.
    Mixed,
}

/// Finds two labels that differ only in letter case, letter width, spaces or a full stop.
pub fn lookalikes(labels: &[String]) -> Option<[&str; 2]> {
    let plain = |label: &str| String::from_iter(label.nfkc()).trim_end_matches('.').replace(' ', "").to_lowercase();
    let mut seen = HashMap::new();
    labels.iter().find_map(|label| Some([seen.insert(plain(label), label.as_str())?, label]))
}

/// The error for two [`lookalikes`] in the column `name`. They may be meant to differ, as `Co` and `CO` do.
pub fn refuse_lookalikes(table: &Table, name: &str, [first, second]: [&str; 2]) -> Error {
    let texts = table.texts(name).unwrap_or_default();
    let rarer = [first, second].into_iter().min_by_key(|label| texts.iter().filter(|text| text == label).count());
    let error = Error::input(format!("`{first}` and `{second}` in column `{name}` may be one label or two"))
        .hint(format!("if they are one, spell them alike; if they are two, say --categorical \"{name}\""));
    let row = |label: &str| texts.iter().position(|text| text == label);
    table.blame(error, rarer.and_then(row).or(row(first)).or(row(second)))
}

/// Whether the cell holds an error such as `#DIV/0!` or `#NAME?`.
fn is_spreadsheet_error(cell: &str) -> bool {
    cell.starts_with('#') && cell.ends_with(['!', '?'])
}

/// Infers a column's type, ignoring missing cells. A stray word among numbers is an error that names the word.
pub fn infer_type(table: &Table, name: &str) -> Result<ColumnType> {
    let cells = table.column(name)?;
    let present = || (0..table.rows()).filter(|&row| !cells.is_missing(row));
    if present().all(|row| cells.number(row).is_some()) {
        return Ok(ColumnType::Numbers);
    }
    let (mut numbers, mut words) = (HashMap::new(), HashMap::new());
    for row in present() {
        let counts = if cells.number(row).is_some() { &mut numbers } else { &mut words };
        *counts.entry(cells.text(row)).or_insert(0) += 1;
    }
    let recur = |counts: &HashMap<String, usize>| counts.values().sum::<usize>() >= 2 * counts.len();
    let stray = present()
        .filter(|&row| cells.number(row).is_none())
        .min_by_key(|&row| (!is_spreadsheet_error(&cells.text(row)), words[&cells.text(row)]))
        .unwrap_or_default();
    if words.len() > 2 * numbers.len() {
        Ok(ColumnType::Labels)
    } else if numbers.len() <= FEW
        && recur(&numbers)
        && words[&cells.text(stray)] > 1
        && !is_spreadsheet_error(&cells.text(stray))
    {
        Ok(ColumnType::Mixed)
    } else {
        let error = Error::input(format!("column `{name}` holds `{}` among numbers", cells.text(stray)));
        Err(table.blame(
            error.hint(format!("write a number there; or, if these are labels, say --categorical \"{name}\"")),
            Some(stray),
        ))
    }
}
