//! Where an optimiser searches, and the points in it.

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use ndarray::{Array2, Axis, concatenate};

use super::{
    Dimension, Domain, Scale,
    dimension::candidates,
    encoding::{Encoding, Hints},
};
use crate::numeric::Seed;

/// How many candidates cover a space of ranges.
const CANDIDATES: usize = 10_000;

/// The inputs of one experiment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Point {
    index: Option<usize>,
    values: Vec<(String, String)>,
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

/// The candidates that an optimiser chooses among.
#[derive(Debug, Clone)]
pub struct Space {
    domain: Domain,
    /// A space that was made from a bare domain has no named inputs.
    inputs: Option<NamedInputs>,
}

/// A row for each candidate, and how such a row becomes a point of the domain.
#[derive(Debug, Clone)]
struct NamedInputs {
    rows: Table,
    encoding: Encoding,
    scales: Vec<Scale>,
}

/// The candidates are the domain's actions, with their costs, noise and fidelities.
impl From<Domain> for Space {
    fn from(domain: Domain) -> Self {
        Self { domain, inputs: None }
    }
}

impl Space {
    /// A space of ranges and levels. It is covered by 10,000 candidates, or by every combination if there are fewer.
    pub fn new<N: Into<String>>(dimensions: impl IntoIterator<Item = (N, Dimension)>) -> Result<Self> {
        let (names, dimensions): (Vec<String>, Vec<Dimension>) =
            dimensions.into_iter().map(|(name, dimension)| (name.into(), dimension)).unzip();
        let mut hints = Hints::default();
        for (name, dimension) in names.iter().zip(&dimensions) {
            dimension.check().map_err(|error| error.context(name))?;
            hints.follow(name, dimension);
        }
        let columns = candidates(&dimensions, CANDIDATES, Seed::of(["space"])).into_iter().map(Values::Texts);
        Self::of_rows(Table::new(names.into_iter().zip(columns))?, &hints)
    }

    /// A finite pool, with a row for each candidate. Columns of text are taken as labels.
    pub fn pool(rows: Table) -> Result<Self> {
        Self::of_rows(rows, &Hints::default())
    }

    fn of_rows(rows: Table, hints: &Hints) -> Result<Self> {
        let encoding = Encoding::infer(&rows, &rows.names().map(str::to_owned).collect::<Vec<_>>(), hints)?;
        let mut scales = Vec::new();
        let domain = plain_domain(encoding.encode(&rows, &mut scales)?)?;
        Ok(Self { domain, inputs: Some(NamedInputs { rows, encoding, scales }) })
    }

    /// The candidates, as the model sees them.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    pub(crate) fn point(&self, index: usize) -> Point {
        let columns = self.inputs.iter().flat_map(|inputs| inputs.rows.columns());
        Point {
            index: Some(index),
            values: columns.map(|(name, cells)| (name.to_owned(), cells.text(index))).collect(),
        }
    }

    /// What the model sees of `point`, as a matrix of one row.
    pub(crate) fn encode(&self, point: &Point) -> Result<Array2<f64>> {
        match (point.index, &self.inputs) {
            (Some(index), _) => Ok(self.domain.points().rows().select(Axis(0), &[self.domain.action(index)?.point])),
            (None, Some(inputs)) => inputs.encoding.encode(&row_of(point)?, &mut inputs.scales.clone()),
            (None, None) => {
                Err(Error::input("this space has no named inputs").hint("name a candidate with `Point::at`"))
            }
        }
    }

    /// The index of `point` among the candidates. A point that is not among them yet is added.
    pub(crate) fn locate(&mut self, point: &Point) -> Result<usize> {
        let x = self.encode(point)?;
        let known = self.domain.points().rows();
        if let Some(index) = point.index.or_else(|| known.outer_iter().position(|other| other == x.row(0))) {
            return Ok(index);
        }
        self.domain = plain_domain(concatenate![Axis(0), known, x])?;
        if let Some(inputs) = &mut self.inputs {
            inputs.rows.append(&row_of(point)?);
        }
        Ok(self.domain.actions().len() - 1)
    }
}

fn row_of(point: &Point) -> Result<Table> {
    Table::new(point.values().map(|(input, value)| (input, Values::Texts(vec![value.to_owned()]))))
}

/// Each point can be measured in one way, at the same cost.
fn plain_domain(points: Array2<f64>) -> Result<Domain> {
    Domain::with_levels(points, &[(0.0, 1.0)])
}
