//! Which cells differ between two versions of a table.

use std::collections::{HashMap, HashSet};

use calibo_base::table::{Table, Values};
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    pub cells_compared: usize,
    /// The changed cells, with the largest relative change first.
    pub changes: Vec<Change>,
    pub rows_removed: Vec<String>,
    pub rows_added: Vec<String>,
    pub columns_removed: Vec<String>,
    pub columns_added: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub row: String,
    pub column: String,
    pub old: String,
    pub new: String,
    pub difference: Option<f64>,
    /// The difference as a share of the old value.
    pub relative: Option<f64>,
}

/// Rows are matched on the fewest leading columns that tell them apart, or else by position.
pub fn compare(old: &Table, new: &Table) -> Comparison {
    let shared: Vec<(&str, [&Values; 2])> =
        old.columns().filter_map(|(name, values)| Some((name, [values, new.column(name).ok()?]))).collect();
    let labels = |side: usize, columns: usize| -> Vec<String> {
        let label = |row: usize| {
            let cells: Vec<String> = shared[..columns]
                .iter()
                .map(|(_, values)| values[side].text(row))
                .filter(|cell| !cell.is_empty())
                .collect();
            if columns == 0 { format!("row {}", row + 1) } else { cells.join(" / ") }
        };
        (0..[old, new][side].rows()).map(label).collect()
    };
    let is_key = |columns: &usize| {
        (0..2)
            .map(|side| labels(side, *columns))
            .all(|labels| labels.iter().collect::<HashSet<_>>().len() == labels.len())
    };
    let key = (1..shared.len()).find(is_key).unwrap_or(0);
    let (old_rows, new_rows) = (labels(0, key), labels(1, key));
    let mut unmatched: HashMap<&String, usize> = new_rows.iter().zip(0..).collect();

    let only_in = |own: &Table, other: &Table| {
        own.names().filter(|name| other.column(name).is_err()).map(str::to_owned).collect()
    };
    let mut comparison =
        Comparison { columns_removed: only_in(old, new), columns_added: only_in(new, old), ..Comparison::default() };
    for (before, row) in old_rows.iter().enumerate() {
        let Some(after) = unmatched.remove(row) else {
            comparison.rows_removed.push(row.clone());
            continue;
        };
        for (column, [old, new]) in &shared[key..] {
            comparison.cells_compared += 1;
            let numbers = old.number(before).zip(new.number(after));
            if numbers.map_or_else(|| old.text(before) != new.text(after), |(old, new)| old != new) {
                let difference = numbers.map(|(old, new)| new - old);
                let relative = numbers.filter(|(old, _)| *old != 0.0).map(|(old, new)| (new - old) / old.abs());
                comparison.changes.push(Change {
                    row: row.clone(),
                    column: (*column).to_owned(),
                    old: old.text(before),
                    new: new.text(after),
                    difference,
                    relative,
                });
            }
        }
    }
    comparison.rows_added = new_rows.iter().filter(|row| unmatched.contains_key(row)).cloned().collect();
    let size = |change: &Change| change.relative.map_or(0.0, f64::abs);
    comparison.changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    comparison
}
