//! A table of named columns.

use std::collections::HashSet;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The cells of a column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Values {
    /// Real numbers. NaN is an empty cell.
    Numbers(Vec<f64>),
    /// Whole numbers.
    Integers(Vec<i64>),
    /// Text. A file's cells stay text until numbers are asked for, so labels come back unchanged.
    Texts(Vec<String>),
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Integers(cells) => cells.len(),
            Self::Texts(cells) => cells.len(),
        }
    }

    pub(crate) fn text(&self, row: usize) -> String {
        match self {
            Self::Numbers(cells) if cells[row].is_nan() => String::new(),
            // Debug writes very large and very small numbers with an exponent; Display writes 1.0 as 1.
            Self::Numbers(cells) if cells[row] != 0.0 && !(1e-5..1e16).contains(&cells[row].abs()) => {
                format!("{:?}", cells[row])
            }
            Self::Numbers(cells) => cells[row].to_string(),
            Self::Integers(cells) => cells[row].to_string(),
            Self::Texts(cells) => cells[row].clone(),
        }
    }

    pub(crate) fn number(&self, row: usize) -> Option<f64> {
        let number = match self {
            Self::Numbers(cells) => cells[row],
            Self::Integers(cells) => cells[row] as f64,
            Self::Texts(cells) => cells[row].parse().ok()?,
        };
        number.is_finite().then_some(number)
    }

    fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(cells) => Self::Numbers(rows.iter().map(|&row| cells[row]).collect()),
            Self::Integers(cells) => Self::Integers(rows.iter().map(|&row| cells[row]).collect()),
            Self::Texts(cells) => Self::Texts(rows.iter().map(|&row| cells[row].clone()).collect()),
        }
    }

    /// Appends `more`, in the narrowest type that holds both.
    fn append(&mut self, more: &Self) {
        let numbers =
            |values: &Self| (0..values.len()).map(|row| values.number(row).unwrap_or(f64::NAN)).collect::<Vec<_>>();
        let texts = |values: &Self| (0..values.len()).map(|row| values.text(row)).collect::<Vec<_>>();
        match (&mut *self, more) {
            (Self::Integers(cells), Self::Integers(more)) => cells.extend(more),
            (Self::Texts(cells), _) => cells.extend(texts(more)),
            (_, Self::Texts(more)) => *self = Self::Texts([texts(self), more.clone()].concat()),
            (Self::Numbers(cells), _) => cells.extend(numbers(more)),
            (Self::Integers(_), _) => *self = Self::Numbers([numbers(self), numbers(more)].concat()),
        }
    }

    fn blank(rows: usize) -> Self {
        Self::Numbers(vec![f64::NAN; rows])
    }
}

/// Named columns of equal length.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    columns: Vec<(String, Values)>,
    /// The file that it was read from and each row's line there, for messages.
    #[serde(skip)]
    origin: Option<(String, Vec<u64>)>,
}

impl Table {
    /// A table of columns with distinct names and equal lengths.
    pub fn new<N: Into<String>>(columns: impl IntoIterator<Item = (N, Values)>) -> Result<Self> {
        let columns: Vec<(String, Values)> = columns.into_iter().map(|(name, values)| (name.into(), values)).collect();
        let mut names = HashSet::new();
        for (name, values) in &columns {
            if !names.insert(name) {
                return Err(Error::input(format!("two columns are named `{name}`")).hint("rename one of them"));
            }
            if values.len() != columns[0].1.len() {
                return Err(Error::input(format!("the columns `{}` and `{name}` differ in length", columns[0].0)));
            }
        }
        Ok(Self { columns, origin: None })
    }

    pub(super) fn read_from(mut self, file: &str, lines: Vec<u64>) -> Self {
        self.origin = Some((file.to_owned(), lines));
        self
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, values)| values.len())
    }

    /// Each column's name and cells.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Values)> {
        self.columns.iter().map(|(name, values)| (name.as_str(), values))
    }

    /// Each column's name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns().map(|(name, _)| name)
    }

    /// The column called `name`.
    pub fn column(&self, name: &str) -> Result<&Values> {
        let found = self.columns().find(|(other, _)| *other == name);
        found.map(|(_, values)| values).ok_or_else(|| self.blame(Error::unknown("column", name, self.names()), None))
    }

    /// A column as text.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        let values = self.column(name)?;
        Ok((0..self.rows()).map(|row| values.text(row)).collect())
    }

    /// A column as finite numbers. The error names the first cell that is not one.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let values = self.column(name)?;
        let refuse = |row: usize| {
            let cause = match values.text(row) {
                text if text.is_empty() => "is empty".to_owned(),
                text => format!("holds `{text}`, which is not a finite number"),
            };
            let error = Error::input(format!("column `{name}` {cause}"))
                .hint("write a number such as 1234.5 there, or remove the row");
            self.blame(error, Some(row))
        };
        (0..self.rows()).map(|row| values.number(row).ok_or_else(|| refuse(row))).collect()
    }

    /// Several columns as finite numbers, row by row.
    pub fn matrix<N: AsRef<str>>(&self, names: &[N]) -> Result<Array2<f64>> {
        let columns = names.iter().map(|name| self.numbers(name.as_ref())).collect::<Result<Vec<_>>>()?;
        Ok(Array2::from_shape_fn((self.rows(), names.len()), |(row, column)| columns[column][row]))
    }

    /// Adds the file, and the line or number of `row`, to an error about this table.
    pub(crate) fn blame(&self, error: Error, row: Option<usize>) -> Error {
        match (&self.origin, row) {
            (Some((file, lines)), Some(row)) => error.context(format_args!("{file}, line {}", lines[row])),
            (Some((file, _)), None) => error.context(file),
            (None, Some(row)) => error.context(format_args!("row {}", row + 1)),
            (None, None) => error,
        }
    }

    /// Replaces the column `name`, or adds it at the end.
    pub(crate) fn with(self, name: &str, values: Values) -> Result<Self> {
        let mut columns = self.columns;
        match columns.iter_mut().find(|(other, _)| other == name) {
            Some((_, old)) => *old = values,
            None => columns.push((name.to_owned(), values)),
        }
        Self::new(columns)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self {
            columns: self.columns.iter().map(|(name, values)| (name.clone(), values.select(rows))).collect(),
            origin: self
                .origin
                .as_ref()
                .map(|(file, lines)| (file.clone(), rows.iter().map(|&row| lines[row]).collect())),
        }
    }

    /// Appends the rows of `more`. Cells of a column that only one of the two has are left empty.
    pub(crate) fn append(&mut self, more: &Self) {
        let rows = self.rows();
        for (name, values) in &more.columns {
            if !self.names().any(|other| other == name) {
                self.columns.push((name.clone(), if rows == 0 { values.select(&[]) } else { Values::blank(rows) }));
            }
        }
        for (name, values) in &mut self.columns {
            match more.columns().find(|(other, _)| other == name) {
                Some((_, more)) => values.append(more),
                None => values.append(&Values::blank(more.rows())),
            }
        }
        self.origin = None;
    }
}
