//! Pearson's correlation, plain or with a factor partialled out.

use std::collections::BTreeMap;

use super::ols::{student, two_sided};
use crate::{
    error::{Error, Result},
    table::Table,
};

/// A correlation and its test against zero.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Correlation {
    /// Pearson's r.
    pub r: f64,
    /// The two-sided p-value.
    pub p: f64,
}

impl Correlation {
    /// Correlates two columns, each less its mean within the levels of `given`, or less its overall mean.
    pub fn new(table: &Table, x: &str, y: &str, given: Option<&str>) -> Result<Self> {
        let labels = given.map_or_else(|| Ok(vec![String::new(); table.rows()]), |factor| table.texts(factor))?;
        let mut groups: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        labels.iter().enumerate().for_each(|(row, label)| groups.entry(label).or_default().push(row));
        let residuals = |name: &str| {
            let mut values = table.numbers(name)?;
            if groups.values().all(|rows| rows.iter().all(|&row| values[row] == values[rows[0]])) {
                return Err(
                    table.blame(Error::input(format!("`{name}` does not vary, so it has no correlation")), None)
                );
            }
            for rows in groups.values() {
                let mean = rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
                rows.iter().for_each(|&row| values[row] -= mean);
            }
            Ok(values)
        };
        let (x, y) = (residuals(x)?, residuals(y)?);
        let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let r = (product(&x, &y) / (product(&x, &x) * product(&y, &y)).sqrt()).clamp(-1.0, 1.0);
        let df = table.rows().saturating_sub(groups.len() + 1);
        Ok(Self { r, p: two_sided(&student(df)?, r * (df as f64 / (1.0 - r * r)).sqrt()) })
    }
}
