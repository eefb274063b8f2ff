//! The design matrix of a formula, with dummy contrasts.

use std::collections::{BTreeMap, BTreeSet};

use super::Formula;
use crate::{
    error::{Error, Result},
    table::{
        Table,
        nature::{Nature, nature},
    },
};

/// 800 MB of doubles.
const MOST_CELLS: usize = 100_000_000;
const MOST_COEFFICIENTS: usize = 2000;

/// A named column of the design matrix.
pub(super) type Regressor = (String, Vec<f64>);

pub(super) struct Design {
    pub regressors: Vec<Regressor>,
    /// The baseline of each factor in the formula.
    pub baselines: BTreeMap<String, String>,
}

enum Variable {
    Numeric(Vec<f64>),
    /// The baseline is the first level.
    Factor {
        levels: Vec<String>,
        cells: Vec<String>,
    },
}

impl Variable {
    /// A column is a factor if it has a baseline, or holds labels.
    fn read(table: &Table, name: &str, baseline: Option<&String>) -> Result<Self> {
        if baseline.is_none() && nature(table, name)? == Nature::Numbers {
            return Ok(Self::Numeric(table.numbers(name)?));
        }
        let cells = table.texts(name)?;
        if let Some(row) = cells.iter().position(String::is_empty) {
            return Err(table.blame(
                Error::input(format!("column `{name}` is empty")).hint("fill the cell, or remove the row"),
                Some(row),
            ));
        }
        let mut levels: Vec<String> = cells.iter().collect::<BTreeSet<_>>().into_iter().cloned().collect();
        if let [only] = levels.as_slice() {
            let error = Error::input(format!("`{name}` has only one level, `{only}`, so there is nothing to contrast"));
            return Err(table.blame(error.hint(format!("remove `{name}` from the formula")), None));
        }
        if let Some(baseline) = baseline {
            let unknown = || table.blame(Error::unknown(&format!("`{name}` level"), baseline, &levels), None);
            let position = levels.iter().position(|level| level == baseline).ok_or_else(unknown)?;
            levels[..=position].rotate_right(1);
        }
        Ok(Self::Factor { levels, cells })
    }

    /// Each of `products` times each of this variable's columns.
    fn multiply(&self, name: &str, products: &[Regressor], skipped_levels: usize) -> Vec<Regressor> {
        let times = |label: String, factor: &dyn Fn(usize) -> f64| -> Vec<Regressor> {
            let product = |(prefix, values): &Regressor| {
                let label = if prefix.is_empty() { label.clone() } else { format!("{prefix}:{label}") };
                (label, values.iter().enumerate().map(|(row, value)| value * factor(row)).collect())
            };
            products.iter().map(product).collect()
        };
        match self {
            Self::Numeric(values) => times(name.to_owned(), &|row| values[row]),
            Self::Factor { levels, cells } => (levels[skipped_levels..].iter())
                .flat_map(|level| times(format!("{name}[{level}]"), &|row| f64::from(cells[row] == *level)))
                .collect(),
        }
    }
}

impl Design {
    pub fn new(table: &Table, formula: &Formula, baselines: &BTreeMap<String, String>) -> Result<Self> {
        let baselines = baselines
            .iter()
            .map(|(name, level)| Ok((table.spelling(name)?, level)))
            .collect::<Result<BTreeMap<_, _>>>()?;
        let names: BTreeSet<&String> = formula.terms.iter().flatten().collect();
        let read = |name: &String| {
            Ok((name.clone(), Variable::read(table, name, baselines.get(table.spelling(name)?).copied())?))
        };
        let variables: BTreeMap<String, Variable> = names.into_iter().map(read).collect::<Result<_>>()?;

        // Terms of factors alone come first, as in statsmodels.
        let mut terms = formula.terms.clone();
        terms.sort_by_key(|term| (term.iter().any(|name| matches!(variables[name], Variable::Numeric(_))), term.len()));
        let ones = vec![1.0; table.rows()];
        let mut regressors = vec![("intercept".to_owned(), ones.clone())];
        for term in &terms {
            let mut products = vec![(String::new(), ones.clone())];
            for name in term {
                // A factor drops its baseline only if the term without it is in the model to stand for that level.
                let rest: Vec<String> = term.iter().filter(|other| *other != name).cloned().collect();
                let skipped = usize::from(formula.has(&rest));
                let width =
                    if let Variable::Factor { levels, .. } = &variables[name] { levels.len() - skipped } else { 1 };
                check_size(regressors.len() + products.len() * width, table, term)?;
                products = variables[name].multiply(name, &products, skipped);
            }
            regressors.extend(products);
        }
        check_size(regressors.len(), table, &["intercept".to_owned()])?;
        let baseline = |(name, variable): (String, Variable)| match variable {
            Variable::Factor { levels, .. } => levels.into_iter().next().map(|level| (name, level)),
            Variable::Numeric(_) => None,
        };
        Ok(Self { regressors, baselines: variables.into_iter().filter_map(baseline).collect() })
    }
}

fn check_size(coefficients: usize, table: &Table, term: &[String]) -> Result<()> {
    let (rows, term) = (table.rows(), term.join(":"));
    let cause = if coefficients >= rows {
        format!("only {rows} rows to estimate them and their errors from")
    } else if coefficients > MOST_COEFFICIENTS || coefficients * rows > MOST_CELLS {
        format!("the limit is {MOST_COEFFICIENTS}, or {MOST_CELLS} coefficients times rows")
    } else {
        return Ok(());
    };
    let error = Error::input(format!("with `{term}` the model has {coefficients} coefficients, and {cause}"));
    Err(table.blame(error.hint("use fewer terms, or factors with fewer levels"), None))
}
