//! Ordinary least squares.

use std::collections::BTreeMap;

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use ndarray::{Array2, ShapeBuilder};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{
    Errors, Formula,
    design::{Design, Regressor},
    formula::computed,
};
use crate::numeric::{
    linalg::{invert_upper, upper_factor},
    summary::mean_and_sd,
};

/// A column counts as dependent if the others leave less than this share of its length.
const DEPENDENCE: f64 = 1e-10;
/// How many rows are factored at a time. It exceeds the limit on coefficients, so the first block has enough.
const BLOCK_ROWS: usize = 1 << 12;

/// A fitted linear model.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Regression {
    /// The coefficients.
    pub terms: Vec<Term>,
    /// The level that each factor's other levels are contrasted with.
    pub baselines: BTreeMap<String, String>,
    /// How many rows were fitted.
    pub rows: usize,
    /// Rows minus coefficients.
    pub residual_df: usize,
    /// The share of the response's variance that the model explains.
    pub r_squared: f64,
    /// The kind of the standard errors.
    pub errors: Errors,
    /// What may be amiss, such as a column that mixes numbers with words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One coefficient.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Term {
    /// Its name, such as `x`, `group[b]` or `x:group[b]`.
    pub term: String,
    /// The estimate.
    pub coef: f64,
    /// Its standard error.
    pub std_err: f64,
    /// The estimate over its standard error.
    pub t: f64,
    /// The two-sided p-value.
    pub p: f64,
    /// The lower end of the 95% interval.
    pub ci_low: f64,
    /// The upper end.
    pub ci_high: f64,
}

impl Regression {
    /// Fits `formula`. A factor without an entry in `baselines` takes its first level in sorted order.
    pub fn fit(table: &Table, formula: &Formula, baselines: &BTreeMap<String, String>) -> Result<Self> {
        Self::fit_with(table, formula, baselines, &Errors::Classical)
    }

    /// Like [`Self::fit`], with a choice of standard errors.
    pub fn fit_with(
        table: &Table,
        formula: &Formula,
        baselines: &BTreeMap<String, String>,
        errors: &Errors,
    ) -> Result<Self> {
        let response = computed(table, &formula.response)?.map_or_else(|| table.numbers(&formula.response), Ok)?;
        let refuse = |cause: String, cure: &str| table.blame(Error::input(cause).hint(cure), None);
        if response.iter().all(|&y| y == response[0]) {
            let cause = format!("the response `{}` is constant, so there is nothing to explain", formula.response);
            return Err(refuse(cause, "choose a response that varies"));
        }
        let Design { mut regressors, spans_constant, baselines, mut warnings } =
            Design::new(table, &formula.resolved(table)?, baselines)?;
        let rows = table.rows();
        let size = regressors.len();
        regressors.push(Regressor::of_numbers(&formula.response, response));
        let units: Vec<f64> = regressors.iter_mut().map(|regressor| regressor.normalise(rows)).collect();
        if units.iter().any(|unit| !unit.is_finite()) {
            return Err(refuse("the model's columns overflow".into(), "rescale the largest columns"));
        }
        let r = factor_independent(&regressors, rows).map_err(|error| table.blame(error, None))?;
        let is_exact = r[[size, size]].abs() < 1e-14;
        if is_exact {
            let response = &formula.response;
            warnings
                .push(format!("The terms give `{response}` exactly, so the errors are zero, and there is no t-test."));
        }

        // With the response as the last column, R holds Qᵀy and the length of the residuals too.
        let inverse = invert_upper(&r, size);
        let residual_df = rows - size;
        let coefs: Vec<f64> = (0..size).map(|i| (i..size).map(|j| inverse[[i, j]] * r[[j, size]]).sum()).collect();
        let (std_errs, test_df) = errors.of(table, &regressors, &inverse, &coefs, r[[size, size]].abs())?;
        let student = student(test_df)?;
        let reach = student.inverse_cdf(0.975);
        let term = |i: usize| {
            let unit = units[size] / units[i];
            let (coef, std_err) = (unit * coefs[i], if is_exact { 0.0 } else { unit * std_errs[i] });
            let t = if is_exact { f64::NAN } else { coef / std_err };
            let term = regressors[i].name.clone();
            Term {
                term,
                coef,
                std_err,
                t,
                p: if is_exact { f64::NAN } else { two_sided(&student, t) },
                ci_low: coef - reach * std_err,
                ci_high: coef + reach * std_err,
            }
        };
        let spread = mean_and_sd((0..rows).map(|row| regressors[size].at(row))).1;
        // Without a constant, R² is measured against zero, as in R and statsmodels. The response has length 1.
        let has_constant = spans_constant || sum_to_a_constant(&regressors[..size], rows);
        let total = if has_constant { rows as f64 * spread * spread } else { 1.0 };
        let r_squared = 1.0 - r[[size, size]] * r[[size, size]] / total;
        Ok(Self {
            terms: (0..size).map(term).collect(),
            baselines,
            rows,
            residual_df,
            r_squared,
            errors: errors.clone(),
            warnings,
        })
    }

    /// The terms as a table, one row each.
    pub fn table(&self) -> Result<Table> {
        let column = |value: fn(&Term) -> f64| Values::Numbers(self.terms.iter().map(value).collect());
        Table::new([
            ("term", Values::Texts(self.terms.iter().map(|term| term.term.clone()).collect())),
            ("coef", column(|term| term.coef)),
            ("std_err", column(|term| term.std_err)),
            ("t", column(|term| term.t)),
            ("p", column(|term| term.p)),
            ("ci_low", column(|term| term.ci_low)),
            ("ci_high", column(|term| term.ci_high)),
        ])
    }

    /// The baselines, the size and the fit, in a sentence or two.
    pub fn summary(&self) -> String {
        let Self { rows, residual_df, r_squared, .. } = self;
        let errors = match &self.errors {
            Errors::Classical => String::new(),
            Errors::Hc3 => " Robust (HC3) errors.".into(),
            Errors::Clustered(column) => format!(" Errors clustered by {column}."),
        };
        let fit = format!("{rows} rows, {residual_df} residual degrees of freedom, R² = {r_squared:.3}.{errors}");
        let baselines: Vec<String> = self.baselines.iter().map(|(factor, level)| format!("{factor} {level}")).collect();
        if baselines.is_empty() { fit } else { format!("{fit} Baselines: {}.", baselines.join(", ")) }
    }
}

pub(super) fn student(degrees_of_freedom: usize) -> Result<StudentsT> {
    StudentsT::new(0.0, 1.0, degrees_of_freedom as f64).map_err(|_| Error::input("too few rows are left for a t-test"))
}

pub(super) fn two_sided(student: &StudentsT, t: f64) -> f64 {
    if t.is_finite() { 2.0 * student.sf(t.abs()) } else { 0.0 }
}

/// Whether some combination of the columns is the same in every row, as the parts of a mixture are.
fn sum_to_a_constant(columns: &[Regressor], rows: usize) -> bool {
    let mut ones = Regressor::ones("");
    ones.normalise(rows);
    let last = columns.len();
    factor(&Vec::from_iter(columns.iter().chain([&ones])), rows).is_some_and(|r| r[[last, last]].abs() < DEPENDENCE)
}

/// R of the columns' QR decomposition. A long table is factored in blocks, each stacked under the R so far.
fn factor(columns: &[&Regressor], rows: usize) -> Option<Array2<f64>> {
    (0..rows).step_by(BLOCK_ROWS).try_fold(Array2::zeros((0, columns.len())), |r: Array2<f64>, start| {
        let above = r.nrows();
        let height = BLOCK_ROWS.min(rows - start);
        let value = |(i, j): (usize, usize)| if i < above { r[[i, j]] } else { columns[j].at(start + i - above) };
        upper_factor(Array2::from_shape_fn((above + height, columns.len()).f(), value))
    })
}

/// R of the columns' QR decomposition, or an error that names the collinear columns. The response is not checked.
fn factor_independent(columns: &[Regressor], rows: usize) -> Result<Array2<f64>> {
    const MAX_NAMED: usize = 10;
    let mut kept: Vec<&Regressor> = columns.iter().collect();
    let mut findings = Vec::new();
    while findings.len() < MAX_NAMED {
        let r = factor(&kept, rows).ok_or_else(|| Error::failure("the QR decomposition failed"))?;
        let Some(dependent) = (0..kept.len() - 1).find(|&j| r[[j, j]].abs() < DEPENDENCE) else {
            if findings.is_empty() {
                return Ok(r);
            }
            break;
        };
        let inverse = invert_upper(&r, dependent);
        let contributes =
            |i: &usize| (*i..dependent).map(|j| inverse[[*i, j]] * r[[j, dependent]]).sum::<f64>().abs() > 1e-7;
        let sources: Vec<String> = (0..dependent).filter(contributes).map(|i| format!("`{}`", kept[i].name)).collect();
        let name = &kept.remove(dependent).name;
        findings.push(match sources.as_slice() {
            [] => format!("`{name}` is zero in every row"),
            _ => format!("`{name}` is a combination of {}", sources.join(", ")),
        });
    }
    Err(Error::input(format!("the columns are collinear: {}", findings.join("; ")))
        .hint("their effects cannot be told apart; remove one of each such set from the formula"))
}
