//! A sample sheet as an axis: a task for each row, whose columns are its coordinates.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use calibo_base::{Result, table::Table};

use super::node::{Entries, Node, Value};
use crate::coordinates::Scalar;

const ENDINGS: [&str; 5] = [".csv", ".tsv", ".txt", ".xlsx", ".parquet"];

/// The axis, if it is like `{ rows = "samples.tsv" }`. With any other value, `rows` is the name of an axis.
pub fn path(axis: &Node) -> Option<&Node> {
    let name = axis.get("rows")?.text().ok()?.to_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending)).then_some(axis)
}

/// The sheets of one matrix.
pub struct Sheets<'a> {
    root: &'a Path,
    read: fn(&Path) -> Result<Table>,
    /// The later columns of each sheet whose first column names its rows.
    pub details: Vec<Arc<str>>,
}

impl<'a> Sheets<'a> {
    pub fn new(root: &'a Path, read: fn(&Path) -> Result<Table>) -> Self {
        Self { root, read, details: Vec::new() }
    }

    /// A list with a table for each row.
    pub fn rows(&mut self, axis: &Node) -> Result<Node> {
        let path = axis.get("rows").unwrap_or(axis);
        if let Some((key, value)) = axis.table()?.iter().find(|(key, _)| *key != "rows") {
            return Err(value.refuse(format!("a sample sheet takes only `rows`, and not `{key}`")).hint(
                "remove it; of a workbook, the first visible sheet is read, and a further axis goes beside this one",
            ));
        }
        let name = path.text()?;
        let table = (self.read)(&self.root.join(name)).map_err(|error| error.at(&path.place))?;
        if table.rows() == 0 {
            return Err(path.refuse(format!("{name} has no rows")).hint("put a row for each task under its header"));
        } else if let Some(column) = table.names().find(|column| *column == "count" || column.contains(['.', '[', '}']))
        {
            let cause = format!("{name} has the column `{column}`, which cannot name an axis");
            return Err(path.refuse(cause).hint("rename it; a name is not `count`, and has no `.`, `[` or `}`"));
        }
        let (mut rows, mut seen) = (Vec::new(), HashMap::new());
        for row in 0..table.rows() {
            let cells = Vec::from_iter(table.columns().map(|(_, values)| values.text(row)));
            let cell = |(column, text): (&str, &String)| (column.to_owned(), path.holding(Value::Scalar(scalar(text))));
            rows.push(path.holding(Value::Table(Arc::new(Entries::from_iter(table.names().zip(&cells).map(cell))))));
            if let Some(first) = seen.insert(cells, row) {
                let cause = format!("rows {} and {} under the header of {name} are the same", first + 1, row + 1);
                return Err(path.refuse(cause).hint("remove one, or add a column that tells them apart"));
            }
        }
        if BTreeSet::from_iter(seen.keys().map(|cells| cells.first())).len() == rows.len() {
            self.details.extend(table.names().skip(1).map(Arc::from));
        }
        Ok(path.holding(Value::List(Arc::new(rows))))
    }
}

/// A cell is a number only if that is spelt the same, so an ID such as `007` or `1e5` stays as it was written.
fn scalar(text: &str) -> Scalar {
    match (text.parse::<i64>(), text.parse::<f64>()) {
        (Ok(whole), _) if whole.to_string() == text => Scalar::Integer(whole),
        (_, Ok(number)) if number.is_finite() && number.fract() != 0.0 && number.to_string() == text => {
            Scalar::Number(number)
        }
        _ => Scalar::Text(text.into()),
    }
}
