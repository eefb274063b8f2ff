//! A table of named columns.

use std::collections::HashSet;

use ndarray::Array2;
use serde::{Deserialize, Serialize, Serializer};
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result, number};

/// What a column is called that names the rows, and has no name of its own in the file.
pub const ROW_NAMES: &str = "row_name";

/// Whether a cell's text means a missing value. `Na` does not, because it may be sodium.
pub fn is_missing(cell: &str) -> bool {
    ["", "NA", "na", "NaN", "nan", "NAN", "#N/A", "N/A", "n/a"].contains(&cell)
}

/// The cells of a column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Values {
    /// Real numbers. NaN is an empty cell.
    Numbers(#[serde(serialize_with = "with_one_nan")] Vec<f64>),
    /// Whole numbers.
    Integers(Vec<i64>),
    /// Text. A file's cells stay text until numbers are asked for, so labels come back unchanged.
    Texts(Vec<String>),
}

fn with_one_nan<S: Serializer>(cells: &[f64], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(cells.iter().copied().map(number::canonical))
}

impl Values {
    /// How many cells there are.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Integers(cells) => cells.len(),
            Self::Texts(cells) => cells.len(),
        }
    }

    /// A cell as text. A missing number is empty.
    pub fn text(&self, row: usize) -> String {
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

    /// Whether a cell is empty, or says that it has no value.
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(cells) => cells[row].is_nan(),
            Self::Integers(_) => false,
            Self::Texts(cells) => is_missing(&cells[row]),
        }
    }

    /// Each cell as a number, or as NaN.
    pub fn numbers(&self) -> Vec<f64> {
        (0..self.len()).map(|row| self.number(row).unwrap_or(f64::NAN)).collect()
    }

    /// A cell as a finite number, if it is one.
    pub fn number(&self, row: usize) -> Option<f64> {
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
    pub fn append(&mut self, more: &Self) {
        let texts = |values: &Self| (0..values.len()).map(|row| values.text(row)).collect::<Vec<_>>();
        match (&mut *self, more) {
            (Self::Integers(cells), Self::Integers(more)) => cells.extend(more),
            (Self::Texts(cells), _) => cells.extend(texts(more)),
            (_, Self::Texts(more)) => *self = Self::Texts([texts(self), more.clone()].concat()),
            (Self::Numbers(cells), _) => cells.extend(more.numbers()),
            (Self::Integers(_), _) => *self = Self::Numbers([self.numbers(), more.numbers()].concat()),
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
    /// Where the table was read from, for error messages.
    #[serde(skip)]
    origin: Option<Origin>,
    #[serde(skip)]
    notes: Vec<String>,
}

/// The file that a table was read from, and where each row stands in it.
#[derive(Debug, Clone, PartialEq)]
struct Origin {
    file: String,
    /// "line", or "row" for a file that has no lines.
    unit: &'static str,
    places: Vec<u64>,
}

impl Table {
    /// A table of columns with distinct names and equal lengths.
    pub fn new<N: Into<String>>(columns: impl IntoIterator<Item = (N, Values)>) -> Result<Self> {
        Self::checked(columns.into_iter().map(|(name, values)| (name.into(), values)).collect())
    }

    fn checked(columns: Vec<(String, Values)>) -> Result<Self> {
        let mut names = HashSet::new();
        for (name, values) in &columns {
            if !names.insert(name) {
                return Err(Error::input(format!("two columns are named `{name}`")).hint("rename one of them"));
            }
            if values.len() != columns[0].1.len() {
                return Err(Error::input(format!("the columns `{}` and `{name}` differ in length", columns[0].0)));
            }
        }
        Ok(Self { columns, ..Self::default() })
    }

    /// Notes the file that the table came from, and the line of each row, for errors to name.
    pub fn read_from(mut self, file: &str, lines: Option<Vec<u64>>) -> Self {
        let unit = if lines.is_some() { "line" } else { "row" };
        let places = lines.unwrap_or_else(|| (1..=self.rows() as u64).collect());
        self.origin = Some(Origin { file: file.to_owned(), unit, places });
        self
    }

    /// Sets its [`notes`](Self::notes).
    pub fn noting(self, notes: Vec<String>) -> Self {
        Self { notes, ..self }
    }

    /// Sentences for the user that say what was assumed or left out when the file was read.
    pub fn notes(&self) -> &[String] {
        &self.notes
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

    /// The column called `name`. Failing that, it is the one column whose name differs only in letter case.
    pub fn column(&self, name: &str) -> Result<&Values> {
        self.find(name).map(|(_, values)| values)
    }

    fn find(&self, name: &str) -> Result<(&str, &Values)> {
        let folded = |name: &str| name.trim().to_lowercase().nfc().collect::<String>();
        let alike = || {
            let mut alike = self.columns().filter(|(other, _)| folded(other) == folded(name));
            alike.next().filter(|_| alike.next().is_none())
        };
        let found = self.columns().find(|(other, _)| *other == name).or_else(alike);
        found.ok_or_else(|| self.blame(Error::unknown("column", name, self.names()), None))
    }

    /// The table's own spelling of a column's name.
    pub fn spelling(&self, name: &str) -> Result<&str> {
        self.find(name).map(|(name, _)| name)
    }

    /// The [`spelling`](Self::spelling) of each of `names`.
    pub fn spellings(&self, names: &[String]) -> Result<Vec<String>> {
        names.iter().map(|name| self.spelling(name).map(str::to_owned)).collect()
    }

    /// The line of `row` in the file that it was read from.
    pub fn line(&self, row: usize) -> Option<u64> {
        self.origin.as_ref().filter(|origin| origin.unit == "line")?.places.get(row).copied()
    }

    /// A column as text.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        let values = self.column(name)?;
        Ok((0..self.rows()).map(|row| values.text(row)).collect())
    }

    /// A column as finite numbers. The error names the first cell that is not one.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let values = self.column(name)?;
        if let Values::Numbers(cells) = values
            && cells.iter().all(|cell| cell.is_finite())
        {
            return Ok(cells.clone());
        }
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
    pub fn blame(&self, error: Error, row: Option<usize>) -> Error {
        match (&self.origin, row) {
            (Some(Origin { file, unit, places }), Some(row)) => {
                error.context(format_args!("{file}, {unit} {}", places[row]))
            }
            (Some(origin), None) => error.context(&origin.file),
            (None, Some(row)) => error.context(format_args!("row {}", row + 1)),
            (None, None) => error,
        }
    }

    /// Replaces the column `name`, or adds it at the end.
    pub fn with(self, name: &str, values: Values) -> Result<Self> {
        let mut columns = self.columns;
        match columns.iter_mut().find(|(other, _)| other == name) {
            Some((_, old)) => *old = values,
            None => columns.push((name.to_owned(), values)),
        }
        Ok(Self { origin: self.origin, notes: self.notes, ..Self::new(columns)? })
    }

    /// The rows that have a value in each of the named columns. Among words, `NA` and `N/A` are labels like any other.
    pub fn complete_rows(&self, names: &[String]) -> Result<Vec<usize>> {
        let mut rows = Vec::from_iter(0..self.rows());
        for name in names {
            let cells = self.column(name)?;
            let has_words = (0..self.rows()).any(|row| !cells.is_missing(row) && cells.number(row).is_none());
            let is_label = |row: usize| has_words && ["na", "n/a"].contains(&&*cells.text(row).to_lowercase());
            rows.retain(|&row| !cells.is_missing(row) || is_label(row));
        }
        Ok(rows)
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            columns: self.columns.iter().map(|(name, values)| (name.clone(), values.select(rows))).collect(),
            origin: self.origin.as_ref().map(|Origin { file, unit, places }| Origin {
                file: file.clone(),
                unit,
                places: rows.iter().map(|&row| places[row]).collect(),
            }),
            notes: self.notes.clone(),
        }
    }

    /// Like `select`, but never holds two copies of the table in memory.
    pub fn keep(mut self, rows: &[usize]) -> Self {
        let columns = std::mem::take(&mut self.columns).into_iter().map(|(name, values)| (name, values.select(rows)));
        Self { columns: columns.collect(), ..self.select(rows) }
    }

    /// Drops every column that is not among `names`.
    pub fn keep_columns(mut self, names: &[String]) -> Self {
        self.columns.retain(|(name, _)| names.contains(name));
        self
    }

    /// The named columns, in that order.
    pub fn only(&self, names: &[String]) -> Result<Self> {
        let columns = names.iter().map(|name| Ok((name, self.column(name)?.clone()))).collect::<Result<Vec<_>>>()?;
        Ok(Self { origin: self.origin.clone(), notes: self.notes.clone(), ..Self::new(columns)? })
    }

    /// Appends the rows of `more`. Cells of a column that only one of the two has are left empty.
    pub fn append(&mut self, more: &Self) {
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
        self.notes.extend_from_slice(&more.notes);
    }
}
