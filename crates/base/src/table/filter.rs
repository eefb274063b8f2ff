//! Choosing rows by their cells.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Table, Values};
use crate::Result;

/// For each column, the value that a row must have there, or a list of those that it may have.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a table of columns and values, or a list of such tables")]
pub enum Filter {
    One(BTreeMap<String, Value>),
    /// A row must pass every filter in the list.
    All(Vec<BTreeMap<String, Value>>),
}

impl Default for Filter {
    fn default() -> Self {
        Self::One(BTreeMap::new())
    }
}

impl Filter {
    pub fn rows(&self, table: &Table) -> Result<Vec<usize>> {
        let mut rows: Vec<usize> = (0..table.rows()).collect();
        let parts = match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::All(parts) => parts,
        };
        for (column, allowed) in parts.iter().flatten() {
            let cells = table.column(column)?;
            let allowed = allowed.as_array().map_or(std::slice::from_ref(allowed), Vec::as_slice);
            rows.retain(|&row| allowed.iter().any(|value| is_equal(cells, row, value)));
        }
        Ok(rows)
    }

    pub fn apply(&self, table: &Table) -> Result<Table> {
        Ok(table.select(&self.rows(table)?))
    }
}

fn is_equal(cells: &Values, row: usize, value: &Value) -> bool {
    match value {
        Value::Number(number) => cells.number(row) == number.as_f64(),
        Value::String(text) => cells.text(row) == *text,
        other => other.to_string().eq(&cells.text(row)),
    }
}

/// Numbers each row's group from 0, in order of appearance. Rows that agree in all `columns` form a group.
pub fn group_numbers(table: &Table, columns: &[String]) -> Result<Vec<usize>> {
    let columns = columns.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
    let mut numbers = BTreeMap::new();
    let number = |row: usize| {
        let next = numbers.len();
        *numbers.entry(columns.iter().map(|cells| cells.text(row)).collect::<Vec<_>>()).or_insert(next)
    };
    Ok((0..table.rows()).map(number).collect())
}

/// The rows of each group.
pub fn members(numbers: &[usize]) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); numbers.iter().max().map_or(0, |last| last + 1)];
    numbers.iter().enumerate().for_each(|(row, &number)| groups[number].push(row));
    groups
}

/// The rows that agree in all `columns`, group by group in order of first appearance.
pub fn groups(table: &Table, columns: &[String]) -> Result<Vec<Vec<usize>>> {
    group_numbers(table, columns).map(|numbers| members(&numbers))
}
