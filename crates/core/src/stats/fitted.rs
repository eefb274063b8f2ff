//! What a linear model gives for a table's rows, from coefficients that were fitted elsewhere.

use std::collections::BTreeMap;

use calibo_base::{Result, table::Table};

use super::{Formula, design::Design, formula::computed};

/// Each row's response, and the model's value for it. That value is NaN if the row needs a term that `coef` lacks.
pub fn observed_and_fitted(
    table: &Table,
    formula: &Formula,
    baselines: &BTreeMap<String, String>,
    coef: impl Fn(&str) -> Option<f64>,
) -> Result<Vec<[f64; 2]>> {
    let response = computed(table, &formula.response)?.map_or_else(|| table.numbers(&formula.response), Ok)?;
    let regressors = Design::new(table, &formula.resolved(table)?, baselines)?.regressors;
    let coefs: Vec<f64> = regressors.iter().map(|regressor| coef(&regressor.name).unwrap_or(f64::NAN)).collect();
    let fitted = |row: usize| {
        let terms = regressors.iter().map(|regressor| regressor.at(row)).zip(&coefs);
        terms.filter(|&(value, _)| value != 0.0).map(|(value, coef)| value * coef).sum()
    };
    Ok(response.into_iter().enumerate().map(|(row, observed)| [observed, fitted(row)]).collect())
}
