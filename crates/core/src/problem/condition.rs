//! Inputs that exist only when another input has certain values, as a kernel's degree does.

use std::collections::BTreeMap;

use calibo_base::{Error, Result, table::Table};

use super::Dimension;

/// Each conditional input, with the input that it depends on and the values of that one under which it exists.
#[derive(Debug, Clone, Default)]
pub(super) struct Conditions(BTreeMap<String, (String, Dimension)>);

impl Conditions {
    pub fn add(&mut self, input: &str, parent: &str, values: Dimension) -> Result<()> {
        let mut lineage = std::iter::successors(Some(parent), |name| Some(&self.0.get(*name)?.0));
        if lineage.any(|name| name == input) {
            return Err(Error::input(format!("`{input}` would depend on itself")).hint("remove one of the conditions"));
        }
        self.0.insert(input.into(), (parent.into(), values));
        Ok(())
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether `input` exists in a row of `table`.
    pub fn is_active(&self, input: &str, table: &Table, row: usize) -> bool {
        self.0.get(input).is_none_or(|(parent, values)| {
            table.column(parent).is_ok_and(|cells| values.admits(cells, row)) && self.is_active(parent, table, row)
        })
    }
}
