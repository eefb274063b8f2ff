//! The design matrix of a formula, with dummy contrasts.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use calibo_base::{
    Error, Result,
    table::{
        Table,
        column_type::{ColumnType, infer_type, lookalikes, refuse_lookalikes},
    },
};

use super::{Formula, formula::computed};
use crate::numeric::summary::max;

/// These limits bound the time that a fit can take.
const MAX_CELLS: usize = 100_000_000;
const MAX_COEFFICIENTS: usize = 2000;

/// A named column of the design matrix. Its values are computed when asked for, so a factor takes the memory of one
/// column, however many levels it has.
#[derive(Clone)]
pub(super) struct Regressor {
    pub name: String,
    /// The regressor is the product of these parts.
    parts: Vec<Part>,
    /// The product is divided by this.
    unit: f64,
}

#[derive(Clone)]
enum Part {
    Numbers(Rc<[f64]>),
    /// Whether a row has this level.
    Level(Rc<[u32]>, u32),
}

impl Regressor {
    pub fn of_numbers(name: &str, values: Vec<f64>) -> Self {
        Self { name: name.to_owned(), parts: vec![Part::Numbers(values.into())], unit: 1.0 }
    }

    pub fn ones(name: &str) -> Self {
        Self { name: name.to_owned(), parts: Vec::new(), unit: 1.0 }
    }

    fn times(&self, label: &str, part: &Part) -> Self {
        let name = if self.name.is_empty() { label.to_owned() } else { format!("{}:{label}", self.name) };
        Self { name, parts: [&self.parts[..], std::slice::from_ref(part)].concat(), unit: self.unit }
    }

    pub fn at(&self, row: usize) -> f64 {
        let value = |part: &Part| match part {
            Part::Numbers(values) => values[row],
            Part::Level(cells, level) => f64::from(cells[row] == *level),
        };
        self.parts.iter().map(value).product::<f64>() / self.unit
    }

    /// Scales the column to length 1, so that no numerical check depends on units. Returns its old length.
    pub fn normalise(&mut self, rows: usize) -> f64 {
        let values = || (0..rows).map(|row| self.at(row));
        let largest = max(values().map(f64::abs));
        if largest != 0.0 {
            self.unit = largest * values().map(|value| (value / largest) * (value / largest)).sum::<f64>().sqrt();
        }
        self.unit
    }
}

pub(super) struct Design {
    pub regressors: Vec<Regressor>,
    /// Whether the columns can add up to a constant: by an intercept, or by all the levels of a factor.
    pub spans_constant: bool,
    /// The baseline of each factor in the formula.
    pub baselines: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

enum Variable {
    Numeric(Rc<[f64]>),
    /// The baseline is the first level. Each cell holds an index into `levels`.
    Factor {
        levels: Vec<String>,
        cells: Rc<[u32]>,
    },
}

/// A factor's levels in sorted order, which for numbers is that of their values.
pub fn levels(table: &Table, name: &str) -> Result<Vec<String>> {
    let (column, mut distinct) = (table.column(name)?, BTreeSet::new());
    distinct.extend((0..table.rows()).map(|row| column.text(row)));
    let mut levels = Vec::from_iter(distinct);
    let value = |level: &String| level.parse().unwrap_or(f64::NAN);
    if levels.iter().all(|level| value(level).is_finite()) {
        levels.sort_by(|a, b| value(a).total_cmp(&value(b)));
    }
    Ok(levels)
}

impl Variable {
    /// A column is a factor if it has a baseline, or holds labels.
    fn read(table: &Table, name: &str, baseline: Option<&String>, warnings: &mut Vec<String>) -> Result<Self> {
        let column_type = if baseline.is_some() { ColumnType::Labels } else { infer_type(table, name)? };
        if column_type == ColumnType::Numbers {
            return Ok(Self::Numeric(table.numbers(name)?.into()));
        }
        let column = table.column(name)?;
        let texts = || (0..table.rows()).map(|row| column.text(row));
        if let Some(row) = texts().position(|text| text.is_empty()) {
            return Err(table.blame(
                Error::input(format!("column `{name}` is empty")).hint("fill the cell, or remove the row"),
                Some(row),
            ));
        }
        let mut levels = levels(table, name)?;
        if let [only] = levels.as_slice() {
            let error = Error::input(format!("`{name}` has only one level, `{only}`, so there is nothing to contrast"));
            return Err(table.blame(error.hint(format!("remove `{name}` from the formula")), None));
        }
        if column_type == ColumnType::Mixed {
            warnings
                .push(format!("`{name}`: categorical, since words recur among its numbers: {}.", levels.join(", ")));
        }
        if let Some(pair) = lookalikes(&levels).filter(|_| baseline.is_none()) {
            return Err(refuse_lookalikes(table, name, pair));
        }
        if let Some(baseline) = baseline {
            let unknown = || table.blame(Error::unknown(&format!("`{name}` level"), baseline, &levels), None);
            let position = levels.iter().position(|level| level == baseline).ok_or_else(unknown)?;
            levels[..=position].rotate_right(1);
        }
        let places: BTreeMap<&String, u32> = levels.iter().zip(0..).collect();
        Ok(Self::Factor { cells: texts().map(|text| places[&text]).collect(), levels })
    }

    /// Multiplies each of `products` by each of this variable's columns.
    fn multiply(&self, name: &str, products: &[Regressor], skipped_levels: usize) -> Vec<Regressor> {
        let times = |label: String, part: Part| products.iter().map(move |product| product.times(&label, &part));
        match self {
            Self::Numeric(values) => times(name.to_owned(), Part::Numbers(values.clone())).collect(),
            Self::Factor { levels, cells } => (levels.iter().zip(0..).skip(skipped_levels))
                .flat_map(|(level, place)| times(format!("{name}[{level}]"), Part::Level(cells.clone(), place)))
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
        let mut warnings = Vec::new();
        let read = |name: &String| {
            let variable = match computed(table, name)? {
                Some(values) => Variable::Numeric(values.into()),
                None => Variable::read(table, name, baselines.get(table.spelling(name)?).copied(), &mut warnings)?,
            };
            Ok((name.clone(), variable))
        };
        let variables: BTreeMap<String, Variable> = names.into_iter().map(read).collect::<Result<_>>()?;

        // Terms of factors alone come first, as in statsmodels.
        let mut terms = formula.terms.clone();
        terms.sort_by_key(|term| (term.iter().any(|name| matches!(variables[name], Variable::Numeric(_))), term.len()));
        let mut regressors = Vec::from_iter(formula.has_intercept.then(|| Regressor::ones("intercept")));
        let mut spanned = BTreeSet::from_iter(formula.has_intercept.then(BTreeSet::new));
        for term in &terms {
            let is_factor = |name: &&String| matches!(variables[*name], Variable::Factor { .. });
            let (factors, numbers): (Vec<&String>, Vec<&String>) = term.iter().partition(is_factor);
            if factors.len() > MAX_COEFFICIENTS.ilog2() as usize {
                check_size(1 << factors.len().min(30), table, term)?;
            }
            for coding in codings(&factors, &numbers, &mut spanned) {
                let mut products = vec![Regressor::ones("")];
                for name in term.iter().filter(|name| numbers.contains(name) || coding.contains_key(name)) {
                    let skipped = usize::from(coding.get(name) == Some(&Coding::Contrasts));
                    let width =
                        if let Variable::Factor { levels, .. } = &variables[name] { levels.len() - skipped } else { 1 };
                    check_size(regressors.len() + products.len() * width, table, term)?;
                    products = variables[name].multiply(name, &products, skipped);
                }
                regressors.extend(products);
            }
        }
        let spans_constant = spanned.contains(&BTreeSet::new());
        check_size(regressors.len(), table, &["intercept".to_owned()])?;
        let baseline = |(name, variable): (String, Variable)| match variable {
            Variable::Factor { levels, .. } => levels.into_iter().next().map(|level| (name, level)),
            Variable::Numeric(_) => None,
        };
        Ok(Self {
            regressors,
            spans_constant,
            baselines: variables.into_iter().filter_map(baseline).collect(),
            warnings,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Coding {
    /// Every level but the baseline.
    Contrasts,
    AllLevels,
}

/// The products of factors that add to the model what a term spans and earlier terms don't, as in statsmodels. A term
/// spans the contrasts of each subset of its factors, times its `numbers`. Two products that differ by one factor are
/// joined, which gives that factor all its levels.
fn codings<'a>(
    factors: &[&'a String],
    numbers: &[&'a String],
    spanned: &mut BTreeSet<BTreeSet<&'a String>>,
) -> Vec<BTreeMap<&'a String, Coding>> {
    let subset = |mask: usize| (0..factors.len()).filter(move |bit| mask >> bit & 1 == 1).map(|bit| factors[bit]);
    let mut masks = Vec::from_iter(0..1usize << factors.len());
    masks.sort_by_key(|mask| mask.count_ones());
    masks.retain(|&mask| spanned.insert(subset(mask).chain(numbers.iter().copied()).collect()));
    let mut products: Vec<BTreeMap<_, _>> =
        masks.into_iter().map(|mask| subset(mask).map(|name| (name, Coding::Contrasts)).collect()).collect();
    let extra = |short: &BTreeMap<&String, Coding>, long: &BTreeMap<&'a String, Coding>| {
        let is_inside =
            long.len() == short.len() + 1 && short.iter().all(|(name, coding)| long.get(name) == Some(coding));
        long.keys().copied().find(|name| is_inside && !short.contains_key(name))
    };
    while let Some((short, long, name)) = (0..products.len()).find_map(|short| {
        (short..products.len()).find_map(|long| Some((short, long, extra(&products[short], &products[long])?)))
    }) {
        products[long].insert(name, Coding::AllLevels);
        products.remove(short);
    }
    products
}

fn check_size(coefficients: usize, table: &Table, term: &[String]) -> Result<()> {
    let rows = table.rows();
    let term = term.join(":");
    let cause = if coefficients >= rows {
        format!("only {rows} rows to estimate them and their errors from")
    } else if coefficients > MAX_COEFFICIENTS || coefficients * rows > MAX_CELLS {
        format!("the limit is {MAX_COEFFICIENTS}, or {MAX_CELLS} coefficients times rows")
    } else {
        return Ok(());
    };
    let error = Error::input(format!("with `{term}` the model has {coefficients} coefficients, and {cause}"));
    Err(table.blame(error.hint("use fewer terms, or factors with fewer levels"), None))
}
