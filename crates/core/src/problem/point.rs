//! A point of a space, with its inputs by name.

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};

/// The inputs of one experiment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Point {
    pub(super) index: Option<usize>,
    pub(super) values: Vec<(String, String)>,
}

impl Point {
    /// The candidate with this index, which is a row of a pool or an action of a domain.
    pub fn at(index: usize) -> Self {
        Self { index: Some(index), values: Vec::new() }
    }

    /// Sets one input, as in `Point::default().with("temperature", 80.0)`.
    pub fn with(mut self, input: &str, value: impl ToString) -> Self {
        self.values.retain(|(other, _)| other != input);
        self.values.push((input.to_owned(), value.to_string()));
        Self { index: None, ..self }
    }

    /// Its index among the candidates. Every point that an optimiser proposes has one.
    pub fn index(&self) -> Option<usize> {
        self.index
    }

    /// Each input's name, with its value as text.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(input, value)| (input.as_str(), value.as_str()))
    }

    /// The value of one input, as text.
    pub fn text(&self, input: &str) -> Result<&str> {
        let found = self.values().find(|(other, _)| *other == input).map(|(_, value)| value);
        found.ok_or_else(|| Error::unknown("input", input, self.values().map(|(input, _)| input)))
    }

    /// The value of one input, as a number.
    pub fn number(&self, input: &str) -> Result<f64> {
        let text = self.text(input)?;
        text.parse().map_err(|_| Error::input(format!("`{input}` is `{text}`, which is not a number")))
    }
}

pub(super) fn point_in(rows: &Table, row: usize) -> Point {
    Point { index: None, values: rows.columns().map(|(name, cells)| (name.to_owned(), cells.text(row))).collect() }
}

/// A table of one row. A number stays a number if that keeps its spelling, so that a column of numbers stays one.
pub(super) fn row_of(point: &Point) -> Result<Table> {
    let cells = |text: &str| {
        let number = text.parse().ok().map(|number| Values::Numbers(vec![number]));
        number.filter(|number| number.text(0) == text).unwrap_or_else(|| Values::Texts(vec![text.to_owned()]))
    };
    Table::new(point.values().map(|(input, text)| (input, cells(text))))
}
