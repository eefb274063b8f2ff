//! Whether a column holds numbers or labels.

use std::collections::HashMap;

use super::Table;
use crate::error::{Error, Result};

/// Beyond so many different numbers, a word among them is taken for a slip.
const FEW: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nature {
    Numbers,
    Labels,
    /// Words that recur among a few numbers that recur, as `sqrt` does beside 0.8 and 1.0. They are labels too.
    Mixed,
}

/// Two labels that differ only in letter case, spaces or a full stop. `Co` and `CO` may be meant so.
pub(crate) fn lookalikes(labels: &[String]) -> Option<[&str; 2]> {
    let (plain, mut seen) = (|label: &str| label.trim_end_matches('.').replace(' ', "").to_lowercase(), HashMap::new());
    labels.iter().find_map(|label| Some([seen.insert(plain(label), label.as_str())?, label]))
}

/// Such as `#DIV/0!` or `#NAME?`.
fn is_spreadsheet_error(cell: &str) -> bool {
    cell.starts_with('#') && cell.ends_with(['!', '?'])
}

/// Missing cells don't count. The error names the stray word.
pub(crate) fn nature(table: &Table, name: &str) -> Result<Nature> {
    let cells = table.column(name)?;
    let present = || (0..table.rows()).filter(|&row| !cells.is_missing(row));
    if present().all(|row| cells.number(row).is_some()) {
        return Ok(Nature::Numbers);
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
        Ok(Nature::Labels)
    } else if numbers.len() <= FEW
        && recur(&numbers)
        && words[&cells.text(stray)] > 1
        && !is_spreadsheet_error(&cells.text(stray))
    {
        Ok(Nature::Mixed)
    } else {
        let error = Error::input(format!("column `{name}` holds `{}` among numbers", cells.text(stray)));
        Err(table.blame(
            error.hint(format!("write a number there; or, if these are labels, say --categorical \"{name}\"")),
            Some(stray),
        ))
    }
}
