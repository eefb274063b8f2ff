//! Choosing rows by their cells.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Table, Values};
use crate::{Error, Result};

/// For each column, the value that a row must have there, or a list of those that it may have.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a table of columns and values, or a list of such tables")]
pub enum Filter {
    /// A row must have an allowed value in each of these columns.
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
    /// The rows that pass.
    pub fn rows(&self, table: &Table) -> Result<Vec<usize>> {
        let mut rows: Vec<usize> = (0..table.rows()).collect();
        let parts = match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::All(parts) => parts,
        };
        for (column, allowed) in parts.iter().flatten() {
            let cells = table.column(column)?;
            let allowed = allowed.as_array().map_or(std::slice::from_ref(allowed), Vec::as_slice);
            refuse_misspellings(column, cells, table.rows(), allowed)?;
            rows.retain(|&row| allowed.iter().any(|value| is_equal(cells, row, value)));
        }
        Ok(rows)
    }

    /// A table of the rows that pass.
    pub fn apply(&self, table: &Table) -> Result<Table> {
        Ok(table.select(&self.rows(table)?))
    }
}

/// A misspelt value would drop its rows unnoticed. A value may well be absent, as in a smaller profile, so it counts as
/// misspelt only if no listed value is present, or if it nearly spells one that the list leaves out.
fn refuse_misspellings(column: &str, cells: &Values, rows: usize, allowed: &[Value]) -> Result<()> {
    let absent: Vec<&Value> =
        allowed.iter().filter(|value| !(0..rows).any(|row| is_equal(cells, row, value))).collect();
    if absent.is_empty() || rows == 0 {
        return Ok(());
    }
    let is_left_out = |&row: &usize| !allowed.iter().any(|value| is_equal(cells, row, value));
    let left_out: BTreeSet<String> = (0..rows).filter(is_left_out).map(|row| cells.text(row)).collect();
    let nearly_spells = |word: &str, other: &String| {
        let slips = if word.len() > 5 { 2 } else { usize::from(word.len() > 2) };
        strsim::damerau_levenshtein(&word.to_lowercase(), &other.to_lowercase()) <= slips
    };
    let is_misspelt = |value: &Value| {
        absent.len() == allowed.len()
            || value.as_str().is_some_and(|word| left_out.iter().any(|other| nearly_spells(word, other)))
    };
    let Some(value) = absent.iter().find(|value| is_misspelt(value)) else { return Ok(()) };
    let word = value.as_str().map_or(value.to_string(), str::to_owned);
    Err(Error::unknown("value", &word, &left_out).context(format_args!("in the column `{column}`")))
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
