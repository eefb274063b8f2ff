//! Where two versions of a file first differ.

use std::sync::Arc;

use calibo_base::table::{Table, Values};
use calibo_table::compare::compare;
use serde_json::Value;

use crate::table_files;

/// Names the first value that differs, in a table or in JSON, and otherwise the first line.
pub fn first(name: &str, old: &Arc<[u8]>, new: &Arc<[u8]>) -> String {
    let in_json = || {
        let change =
            compare(&of_json(old)?, &of_json(new)?).changes.into_iter().find(|change| !change.row.is_empty())?;
        Some(format!("`{}` was {}, is {}", change.row, change.old, change.new))
    };
    let in_text = || [old, new].iter().all(|bytes| str::from_utf8(bytes).is_ok()).then(|| in_lines(old, new));
    in_tables(name, old, new).or_else(in_json).or_else(in_text).unwrap_or_else(|| "the bytes differ".into())
}

/// A JSON text as a table, with the path and the value of each number, text and flag in it.
pub fn of_json(bytes: &[u8]) -> Option<Table> {
    let (mut pending, mut paths, mut values) =
        (vec![(String::new(), serde_json::from_slice(bytes).ok()?)], vec![], vec![]);
    while let Some((path, value)) = pending.pop() {
        let dot = if path.is_empty() { "" } else { "." };
        match value {
            Value::Object(entries) => {
                pending.extend(entries.into_iter().rev().map(|(key, it)| (format!("{path}{dot}{key}"), it)))
            }
            Value::Array(items) => {
                pending.extend(items.into_iter().enumerate().rev().map(|(at, it)| (format!("{path}[{at}]"), it)))
            }
            value => {
                paths.push(path);
                values.push(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            }
        }
    }
    Table::new([("path", Values::Texts(paths)), ("value", Values::Texts(values))]).ok()
}

fn in_tables(name: &str, old: &Arc<[u8]>, new: &Arc<[u8]>) -> Option<String> {
    let [old, new] = [old, new].map(|bytes| table_files::decode(name, || Ok(bytes.clone()), name)?.ok());
    let old = old?;
    let new = new?;
    let cell = |row: usize, (column, cells): (&str, &Values)| {
        let was = cells.text(row);
        let is = new.column(column).ok()?.text(row);
        (was != is).then(|| format!("`{column}` of row {} was {was}, is {is}", row + 1))
    };
    let shape = |table: &Table| format!("{} rows of {}", table.rows(), Vec::from_iter(table.names()).join(", "));
    let other_shape = || (shape(&old) != shape(&new)).then(|| format!("it had {}, has {}", shape(&old), shape(&new)));
    (0..old.rows().min(new.rows()))
        .find_map(|row| old.columns().find_map(|column| cell(row, column)))
        .or_else(other_shape)
}

fn in_lines(old: &[u8], new: &[u8]) -> String {
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let start =
        old[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1).max(same.saturating_sub(40));
    let quote = |bytes: &[u8]| -> String {
        String::from_utf8_lossy(&bytes[start..bytes.len().min(start + 80)]).lines().next().unwrap_or_default().into()
    };
    let line = 1 + old[..same].iter().filter(|&&byte| byte == b'\n').count();
    format!("line {line} had `{}`, has `{}`", quote(old), quote(new))
}
