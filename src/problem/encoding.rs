//! From the columns of someone's table to a surrogate's inputs.

use std::{collections::BTreeSet, fmt};

use ndarray::Array2;

use super::{Scale, logged_matrix};
use crate::{
    error::{Error, Result},
    numeric::summary::{max, min},
    table::{
        Table,
        nature::{Nature, lookalikes, nature},
    },
};

const MOST_LEVELS: usize = 50;
/// Among so few rows, labels that all differ may still be real levels.
const FEW_ROWS: usize = 12;
const MOST_INPUTS: usize = 200;

/// What the user says of the columns, in the table's spelling.
#[derive(Default, Clone)]
pub(crate) struct Hints {
    pub categorical: Vec<String>,
    pub log: Vec<String>,
    pub linear: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Kind {
    /// With its lowest and highest value.
    Linear([f64; 2]),
    Log([f64; 2]),
    /// With its labels, and whether numbers stand among words there.
    Categorical(Vec<String>, bool),
    Constant(String),
    /// With the reason.
    Unused(&'static str),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linear([low, high]) => write!(f, "numbers from {low} to {high}"),
            Self::Log([low, high]) => write!(f, "numbers from {low} to {high}, on a log scale"),
            Self::Categorical(labels, false) => write!(f, "categorical: {}", labels.join(", ")),
            Self::Categorical(labels, true) => {
                write!(f, "categorical, since words recur among its numbers: {}", labels.join(", "))
            }
            Self::Constant(value) => write!(f, "constant at {value}, so nothing can be learnt from it"),
            Self::Unused(reason) => write!(f, "left out, since {reason}"),
        }
    }
}

fn is_identifier(name: &str) -> bool {
    ["id", "index", "row", "run", "no", "no.", "#", "trial", "experiment", "sample", "name"]
        .contains(&name.to_lowercase().as_str())
}

impl Kind {
    fn infer(table: &Table, name: &String, hints: &Hints) -> Result<Self> {
        let present = table.only(std::slice::from_ref(name))?.select(&table.complete_rows(std::slice::from_ref(name))?);
        let is_hinted = [&hints.categorical, &hints.log, &hints.linear].iter().any(|names| names.contains(name));
        if present.rows() == 0 || (!is_hinted && 2 * present.rows() < table.rows()) {
            return Ok(Self::Unused("most of it is empty"));
        }
        let nature = match hints.categorical.contains(name) {
            true => Nature::Labels,
            false if is_hinted => Nature::Numbers,
            false => nature(table, name)?,
        };
        if nature == Nature::Numbers {
            return Ok(Self::of_numbers(present.numbers(name)?, name, hints, is_hinted));
        }
        let labels = Vec::from_iter(BTreeSet::from_iter(present.texts(name)?));
        match labels.len() {
            1 => Ok(Self::Constant(labels.concat())),
            count if !is_hinted && count == table.rows() && (count > FEW_ROWS || is_identifier(name)) => {
                Ok(Self::Unused("each row has a label of its own; to use it, write plain numbers or say --categorical"))
            }
            ..=MOST_LEVELS => Ok(Self::Categorical(labels, nature == Nature::Mixed)),
            count => {
                let error = Error::input(format!(
                    "column `{name}` has {count} different labels, such as `{}`; the limit is {MOST_LEVELS}",
                    labels[0]
                ));
                Err(table.blame(error.hint(format!("write them as plain numbers, or say --ignore \"{name}\"")), None))
            }
        }
    }

    fn of_numbers(mut values: Vec<f64>, name: &String, hints: &Hints, is_hinted: bool) -> Self {
        let ends @ [low, high] = [min(values.iter().copied()), max(values.iter().copied())];
        if is_identifier(name) && !is_hinted && values.len() > 2 && values.is_sorted_by(|a, b| a < b) {
            return Self::Unused("it only numbers the rows");
        }
        values.sort_by(f64::total_cmp);
        values.dedup();
        // The scale on which the middle one of the values lies nearer the middle of their range.
        let middle = values[values.len() / 2];
        let [plain, logged] = [(middle - low) / (high - low), libm::log(middle / low) / libm::log(high / low)]
            .map(|share| (share - 0.5).abs());
        let spans_decades = low > 0.0 && high >= 100.0 * low && logged < plain;
        match low == high {
            true => Self::Constant(low.to_string()),
            false if hints.log.contains(name) || (spans_decades && !is_hinted) => Self::Log(ends),
            false => Self::Linear(ends),
        }
    }

    pub fn lookalikes(&self) -> Option<[&str; 2]> {
        if let Self::Categorical(labels, _) = self { lookalikes(labels) } else { None }
    }

    /// How many of the surrogate's inputs it takes.
    fn width(&self) -> usize {
        match self {
            Self::Linear(_) | Self::Log(_) => 1,
            Self::Categorical(labels, _) => {
                if labels.len() == 2 {
                    1
                } else {
                    labels.len()
                }
            }
            Self::Constant(_) | Self::Unused(_) => 0,
        }
    }
}

/// Each column with what it is taken for.
pub(crate) struct Encoding(pub Vec<(String, Kind)>);

impl Encoding {
    pub fn infer(table: &Table, names: &[String], hints: &Hints) -> Result<Self> {
        names.iter().map(|name| Ok((name.clone(), Kind::infer(table, name, hints)?))).collect::<Result<_>>().map(Self)
    }

    /// The columns that become inputs.
    pub fn used(&self) -> Vec<String> {
        self.0.iter().filter(|(_, kind)| kind.width() > 0).map(|(name, _)| name.clone()).collect()
    }

    /// The first input that the column `name` becomes, if it becomes any.
    pub fn position(&self, name: &str) -> Option<usize> {
        let index = self.0.iter().position(|(other, kind)| other == name && kind.width() > 0)?;
        Some(self.0[..index].iter().map(|(_, kind)| kind.width()).sum())
    }

    /// Numbers are standardised. A label is 2 in an input of its own, so that labels differ about as much as the
    /// two ends of a number's range; two labels share one input.
    pub fn matrix(&self, table: &Table) -> Result<Array2<f64>> {
        let width: usize = self.0.iter().map(|(_, kind)| kind.width()).sum();
        let refuse = |cause: String, cure: &str| Err(table.blame(Error::input(cause).hint(cure), None));
        if width == 0 || table.rows() == 0 {
            return refuse(
                "no input that varies, or no complete row, is left".into(),
                "see above what was left out, and why",
            );
        } else if width > MOST_INPUTS {
            return refuse(
                format!("{width} inputs are more than the limit of {MOST_INPUTS}"),
                "--ignore some; each label counts as an input",
            );
        }
        let (mut x, mut next) = (Array2::zeros((table.rows(), width)), 0);
        for (name, kind) in self.0.iter().filter(|(_, kind)| kind.width() > 0) {
            if let Kind::Categorical(labels, _) = kind {
                for (row, cell) in table.texts(name)?.iter().enumerate() {
                    if let Some(level) = labels.binary_search(cell).ok().filter(|&level| level < kind.width()) {
                        x[[row, next + level]] = 2.0;
                    }
                }
            } else {
                let name = std::slice::from_ref(name);
                let values =
                    logged_matrix(table, name, if let Kind::Log(_) = kind { name } else { &[] })?.column(0).to_vec();
                let scale = Scale::of(&values);
                x.column_mut(next).iter_mut().zip(values).for_each(|(x, value)| *x = scale.apply(value));
            }
            next += kind.width();
        }
        Ok(x)
    }
}
