//! Turns the columns of a user's table into a surrogate's inputs.

use std::{collections::BTreeSet, fmt, ops::Range};

use calibo_base::{
    Error, Result,
    table::{
        Table,
        column_type::{ColumnType, infer_type, lookalikes},
    },
};
use ndarray::Array2;

use super::{Scale, logged_matrix};
use crate::numeric::summary::{max, min};

const MAX_LEVELS: usize = 50;
/// In a table of at most this many rows, labels that all differ may be real levels rather than row identifiers.
const FEW_ROWS: usize = 12;
const MAX_INPUTS: usize = 200;

/// The column types that the user has stated. Names are spelt as in the table.
#[derive(Default, Clone)]
pub struct Hints {
    /// Those that hold labels.
    pub categorical: Vec<String>,
    /// Those on a log scale.
    pub log: Vec<String>,
    /// Those on a linear scale.
    pub linear: Vec<String>,
}

/// How the model sees a column.
#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// Numbers on a linear scale, with the lowest and the highest value.
    Linear([f64; 2]),
    /// The same, on a log scale.
    Log([f64; 2]),
    /// The labels, and whether they mix numbers with words.
    Categorical(Vec<String>, bool),
    /// A column with this one value.
    Constant(String),
    /// A column that is left out, and the reason why.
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
    const NAMES: &str = "id index idx row run no no. nr nr. number # trial experiment exp expt entry sample name obs";
    let name = name.to_lowercase();
    NAMES.split(' ').any(|known| known == name) || ["_id", " id", ".id"].iter().any(|ending| name.ends_with(ending))
}

impl Kind {
    fn infer(table: &Table, name: &String, hints: &Hints) -> Result<Self> {
        let present = table.only(std::slice::from_ref(name))?.select(&table.complete_rows(std::slice::from_ref(name))?);
        let is_hinted = [&hints.categorical, &hints.log, &hints.linear].iter().any(|names| names.contains(name));
        if present.rows() == 0 || (!is_hinted && 2 * present.rows() < table.rows()) {
            return Ok(Self::Unused("most of it is empty"));
        }
        let column_type = match hints.categorical.contains(name) {
            true => ColumnType::Labels,
            false if is_hinted => ColumnType::Numbers,
            false => infer_type(table, name)?,
        };
        if column_type == ColumnType::Numbers {
            return Ok(Self::of_numbers(present.numbers(name)?, name, hints, is_hinted));
        }
        let labels = Vec::from_iter(BTreeSet::from_iter(present.texts(name)?));
        match labels.len() {
            1 => Ok(Self::Constant(labels.concat())),
            count if !is_hinted && count == table.rows() && (count > FEW_ROWS || is_identifier(name)) => {
                Ok(Self::Unused("each row has a label of its own; to use it, write plain numbers or say --categorical"))
            }
            ..=MAX_LEVELS => Ok(Self::Categorical(labels, column_type == ColumnType::Mixed)),
            count => {
                let error = Error::input(format!(
                    "column `{name}` has {count} different labels, such as `{}`; the limit is {MAX_LEVELS}",
                    labels[0]
                ));
                Err(table.blame(error.hint(format!("write them as plain numbers, or say --ignore \"{name}\"")), None))
            }
        }
    }

    fn of_numbers(mut values: Vec<f64>, name: &String, hints: &Hints, is_hinted: bool) -> Self {
        let ends @ [low, high] = [min(values.iter().copied()), max(values.iter().copied())];
        let count = values.len();
        values.sort_by(f64::total_cmp);
        values.dedup();
        if is_identifier(name) && !is_hinted && count > 2 && values.len() == count {
            return Self::Unused("it only numbers the rows");
        }
        // Prefer the scale that puts the median of the distinct values nearer the middle of the range.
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

    /// Two of its labels that may be one, spelt in two ways.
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

/// Each column's name, and how it is encoded.
#[derive(Debug, Clone)]
pub struct Encoding(pub Vec<(String, Kind)>);

impl Encoding {
    /// Decides the kind of each of the columns `names`.
    pub fn infer(table: &Table, names: &[String], hints: &Hints) -> Result<Self> {
        names.iter().map(|name| Ok((name.clone(), Kind::infer(table, name, hints)?))).collect::<Result<_>>().map(Self)
    }

    /// The columns that become inputs.
    pub fn used(&self) -> Vec<String> {
        self.0.iter().filter(|(_, kind)| kind.width() > 0).map(|(name, _)| name.clone()).collect()
    }

    /// The index of the first input that encodes the column `name`, if the column is used.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns().find(|(other, _)| other == name).map(|(_, columns)| columns.start)
    }

    /// Each column that is used, with the surrogate's inputs that encode it.
    pub(super) fn columns(&self) -> impl Iterator<Item = (String, Range<usize>)> {
        self.0.iter().filter(|(_, kind)| kind.width() > 0).scan(0, |next, (name, kind)| {
            *next += kind.width();
            Some((name.clone(), *next - kind.width()..*next))
        })
    }

    /// The inputs of each row, with the numbers standardised over this table.
    pub fn matrix(&self, table: &Table) -> Result<Array2<f64>> {
        self.encode(table, &mut Vec::new())
    }

    /// Standardises each column of numbers by its entry in `scales`, which is filled in from `table` if it is empty.
    ///
    /// Each label gets an input of its own, which is 2 or 0, so that two labels differ about as much as the two ends of
    /// a range. A column with only two labels takes one input.
    pub(super) fn encode(&self, table: &Table, scales: &mut Vec<Scale>) -> Result<Array2<f64>> {
        let width: usize = self.0.iter().map(|(_, kind)| kind.width()).sum();
        let refuse = |cause: String, cure: &str| Err(table.blame(Error::input(cause).hint(cure), None));
        if width == 0 || table.rows() == 0 {
            return refuse(
                "no input that varies, or no complete row, is left".into(),
                "see above what was left out, and why",
            );
        } else if width > MAX_INPUTS {
            return refuse(
                format!("{width} inputs are more than the limit of {MAX_INPUTS}"),
                "--ignore some; each label counts as an input",
            );
        }
        let mut x = Array2::zeros((table.rows(), width));
        let mut next = 0;
        let mut numeric_columns = 0;
        for (name, kind) in self.0.iter().filter(|(_, kind)| kind.width() > 0) {
            if let Kind::Categorical(labels, _) = kind {
                for (row, cell) in table.texts(name)?.iter().enumerate() {
                    let level = labels
                        .binary_search(cell)
                        .map_err(|_| Error::unknown(&format!("`{name}` level"), cell, labels))?;
                    if level < kind.width() {
                        x[[row, next + level]] = 2.0;
                    }
                }
            } else {
                let names = std::slice::from_ref(name);
                let values = match kind {
                    Kind::Log(_) => logged_matrix(table, names, names)?.column(0).to_vec(),
                    _ => table.numbers(name)?,
                };
                if scales.len() == numeric_columns {
                    scales.push(Scale::of(&values));
                }
                let scale = scales[numeric_columns];
                numeric_columns += 1;
                x.column_mut(next).iter_mut().zip(values).for_each(|(x, value)| *x = scale.apply(value));
            }
            next += kind.width();
        }
        Ok(x)
    }
}
