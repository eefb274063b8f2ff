//! Pearson's correlation, plain or with a factor partialled out.

use calibo_base::{
    Error, Result,
    table::{Table, filter::groups},
};

use super::ols::{student, two_sided};

/// A correlation and its test against zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Correlation {
    /// Pearson's r.
    pub r: f64,
    /// The two-sided p-value.
    pub p: f64,
}

impl Correlation {
    /// Correlates two columns. With `given`, each is first centred within the levels of that factor.
    pub fn new(table: &Table, x: &str, y: &str, given: Option<&str>) -> Result<Self> {
        let groups = groups(table, given.map(str::to_owned).as_slice())?;
        let weights = vec![1.0; table.rows()];
        let centred = |name: &str| {
            let values = table.numbers(name)?;
            if groups.iter().all(|rows| rows.iter().all(|&row| values[row] == values[rows[0]])) {
                return Err(
                    table.blame(Error::input(format!("`{name}` does not vary, so it has no correlation")), None)
                );
            }
            Ok(residuals(values, &weights, &groups))
        };
        let r = pearson(&centred(x)?, &centred(y)?, &weights);
        let df = table.rows().saturating_sub(groups.len() + 1);
        Ok(Self { r, p: two_sided(&student(df)?, r * (df as f64 / (1.0 - r * r)).sqrt()) })
    }
}

/// Subtracts from each value the weighted mean of its group.
pub(super) fn residuals(mut values: Vec<f64>, weights: &[f64], groups: &[Vec<usize>]) -> Vec<f64> {
    for rows in groups {
        let total = rows.iter().map(|&row| weights[row]).sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = rows.iter().map(|&row| weights[row] * values[row]).sum::<f64>() / total;
        rows.iter().for_each(|&row| values[row] -= mean);
    }
    values
}

/// The weighted correlation of `x` and `y`, which must already be centred.
pub(super) fn pearson(x: &[f64], y: &[f64], weights: &[f64]) -> f64 {
    let product =
        |a: &[f64], b: &[f64]| a.iter().zip(b).zip(weights).map(|((a, b), weight)| weight * a * b).sum::<f64>();
    (product(x, y) / (product(x, x) * product(y, y)).sqrt()).clamp(-1.0, 1.0)
}
