//! Inputs that exist only when another input has certain values, as a kernel's degree does.

use std::collections::BTreeMap;

use calibo_base::{Error, Result, table::Table};

use super::{Dimension, Requirement};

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

    /// Refuses a limit on an input that may not exist, since it could count as zero there, or lift the limit.
    pub fn check(&self, limits: &[Requirement]) -> Result<()> {
        let mut named = limits.iter().flat_map(|limit| limit.names().map(move |name| (limit, name)));
        let Some((limit, name)) = named.find(|(_, name)| self.0.contains_key(*name)) else { return Ok(()) };
        Err(Error::input(format!("`{limit}` names `{name}`, which exists only under a condition"))
            .hint("remove the condition, and let the input's range start at 0"))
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
