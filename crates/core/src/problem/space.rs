//! Where an optimiser searches, and the points in it.

use std::ops::Range;

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use ndarray::{Array2, Axis};

use super::{
    Action, Dimension, Domain, Region, Requirement, Scale, Setting,
    encoding::{Encoding, Hints},
};
use crate::numeric::Seed;

/// How many candidates cover a space of ranges. The search of the ranges starts from the best of them.
const CANDIDATES: usize = 2000;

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

/// Where an optimiser searches: within ranges and levels, or among listed candidates.
#[derive(Debug, Clone)]
pub struct Space {
    domain: Domain,
    /// A space that was made from a bare domain has no named inputs.
    inputs: Option<NamedInputs>,
    region: Region,
    /// Whether any setting in the region may be proposed, rather than only the listed candidates.
    is_open: bool,
    /// Whether each candidate lies in the region.
    admitted: Vec<bool>,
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
        let admitted = vec![true; domain.actions().len()];
        Self { domain, inputs: None, region: Region::default(), is_open: false, admitted }
    }
}

impl Space {
    /// A space of ranges and levels.
    pub fn new<N: Into<String>>(dimensions: impl IntoIterator<Item = (N, Dimension)>) -> Result<Self> {
        let dimensions = dimensions.into_iter().map(|(name, dimension)| (name.into(), dimension)).collect();
        Self::covering(Region { dimensions, limits: Vec::new() })
    }

    fn covering(region: Region) -> Result<Self> {
        let rows = region.cover(CANDIDATES, Seed::of(["space"]))?;
        let mut hints = Hints::default();
        region.dimensions.iter().for_each(|(name, dimension)| dimension.add_hint(name, &mut hints));
        Self::inferred(rows, &hints)?.within(region, true)
    }

    /// A finite pool, with a row for each candidate. Columns of text are taken as labels.
    pub fn pool(rows: Table) -> Result<Self> {
        Self::inferred(rows, &Hints::default())
    }

    fn inferred(rows: Table, hints: &Hints) -> Result<Self> {
        let encoding = Encoding::infer(&rows, &rows.names().map(str::to_owned).collect::<Vec<_>>(), hints)?;
        Self::encoded(rows, encoding)
    }

    /// Like [`Self::pool`], with the kind of each column given.
    pub fn encoded(rows: Table, encoding: Encoding) -> Result<Self> {
        let mut scales = Vec::new();
        let domain = Domain::with_levels(encoding.encode(&rows, &mut scales)?, &[(0.0, 1.0)])?;
        Ok(Self { inputs: Some(NamedInputs { rows, encoding, scales }), ..domain.into() })
    }

    /// Keeps to the candidates in `region`. If `is_open`, the settings between them are searched too.
    pub fn within(mut self, region: Region, is_open: bool) -> Result<Self> {
        self.admitted = region.admitted(&self.named()?.rows)?;
        self.domain.keep_goals(&self.admitted);
        let space = Self { region, is_open, ..self };
        space.check_admits(|_| true).map(|()| space)
    }

    /// Refuses a region that holds none of the candidates for which `counts` is true.
    pub fn check_admits(&self, counts: impl Fn(usize) -> bool) -> Result<()> {
        let has_one = |admitted: &[bool]| (0..admitted.len()).any(|index| admitted[index] && counts(index));
        if has_one(&self.admitted) && !self.domain.goals().is_empty() {
            return Ok(());
        }
        let rows = &self.named()?.rows;
        Err(self.region.refusal("listed candidate", |region| !region.admitted(rows).is_ok_and(|rows| has_one(&rows))))
    }

    /// Adds linear limits on the inputs, such as `a + b + c = 1` for a mixture.
    pub fn with_limits(self, limits: impl IntoIterator<Item = Requirement>) -> Result<Self> {
        let mut region = self.region.clone();
        region.limits.extend(limits);
        if self.is_open { Self::covering(region) } else { self.within(region, false) }
    }

    /// Gives each candidate, by its index, the variance of its known noise and its cost.
    pub fn with_noise_and_costs(mut self, of: impl Fn(usize) -> (f64, f64)) -> Result<Self> {
        self.domain.change_actions(|index, action| (action.noise_variance, action.cost) = of(index))?;
        Ok(self)
    }

    /// Takes an input as the fidelity: only the candidates where it is largest count towards the goal.
    pub fn with_fidelity(self, input: &str) -> Result<Self> {
        let NamedInputs { rows, encoding, .. } = self.named()?;
        rows.numbers(input)?;
        let position = encoding.position(rows.spelling(input)?);
        let position =
            position.ok_or_else(|| Error::input(format!("the fidelity `{input}` must be an input that varies")))?;
        Ok(Self { domain: self.domain.with_fidelity(position)?, ..self })
    }

    /// The candidates, as the model sees them.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// The candidate with this index, with the values of its inputs.
    pub fn point(&self, index: usize) -> Point {
        Point {
            index: Some(index),
            ..self.inputs.as_ref().map_or_else(Point::default, |own| point_in(&own.rows, index))
        }
    }

    fn named(&self) -> Result<&NamedInputs> {
        let error = || Error::input("this space has no named inputs").hint("name a candidate with `Point::at`");
        self.inputs.as_ref().ok_or_else(error)
    }

    /// Each input's name, with the columns that encode it.
    pub(crate) fn input_columns(&self) -> Vec<(String, Range<usize>)> {
        match &self.inputs {
            Some(inputs) => inputs.encoding.columns().collect(),
            None => {
                (0..self.domain.points().dim()).map(|input| (format!("x{}", input + 1), input..input + 1)).collect()
            }
        }
    }

    pub(crate) fn admits(&self, index: usize) -> bool {
        self.admitted[index]
    }

    /// Whether the space is made of ranges and levels, rather than of listed candidates.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// The region, if it has settings to search beyond the candidates.
    pub(crate) fn searched_region(&self) -> Option<&Region> {
        Some(&self.region).filter(|region| {
            self.is_open && region.size().is_none_or(|size| size > CANDIDATES.min(self.admitted.len()))
        })
    }

    pub(crate) fn setting(&self, index: usize) -> Option<Setting> {
        self.region.setting(&self.inputs.as_ref()?.rows, index)
    }

    pub(crate) fn point_at(&self, setting: Setting) -> Result<Point> {
        Ok(point_in(&self.region.table(&[setting])?, 0))
    }

    /// What the model sees of each row of a table of inputs.
    pub(crate) fn encode_rows(&self, rows: &Table) -> Result<Array2<f64>> {
        let inputs = self.named()?;
        inputs.encoding.encode(rows, &mut inputs.scales.clone())
    }

    /// What the model sees of each of these candidates.
    pub(crate) fn encode_candidates(&self, indices: &[usize]) -> Array2<f64> {
        let points: Vec<usize> = indices.iter().map(|&index| self.domain.actions()[index].point).collect();
        self.domain.points().rows().select(Axis(0), &points)
    }

    /// What the model sees of `point`, as a matrix of one row.
    pub(crate) fn encode(&self, point: &Point) -> Result<Array2<f64>> {
        match point.index {
            Some(index) => self.domain.action(index).map(|_| self.encode_candidates(&[index])),
            None => self.encode_rows(&row_of(point)?),
        }
    }

    /// The index of `point` among the candidates, which is one of `preferred` if several candidates are the same.
    /// A point that is not among them yet is added.
    pub(crate) fn locate(&mut self, point: &Point, preferred: &[usize]) -> Result<usize> {
        let x = self.encode(point)?;
        let known = self.domain.points().rows();
        let mut indices = preferred.iter().copied().chain(0..known.nrows());
        if let Some(index) = point.index.or_else(|| indices.find(|&index| known.row(index).iter().eq(&x))) {
            return Ok(index);
        }
        let row = row_of(point)?;
        let is_admitted = self.region.admitted(&row)?[0];
        // A new point has the noise and the cost of the last candidate, which in an open space is a typical one.
        let Action { noise_variance, cost, .. } = self.domain.actions()[self.admitted.len() - 1];
        self.domain.push(x.view(), noise_variance, cost, is_admitted);
        self.admitted.push(is_admitted);
        self.inputs.iter_mut().for_each(|inputs| inputs.rows.append(&row));
        Ok(self.admitted.len() - 1)
    }
}

fn point_in(rows: &Table, row: usize) -> Point {
    Point { index: None, values: rows.columns().map(|(name, cells)| (name.to_owned(), cells.text(row))).collect() }
}

/// A table of one row. A number stays a number if that keeps its spelling, so that a column of numbers stays one.
fn row_of(point: &Point) -> Result<Table> {
    let cells = |text: &str| {
        let number = text.parse().ok().map(|number| Values::Numbers(vec![number]));
        number.filter(|number| number.text(0) == text).unwrap_or_else(|| Values::Texts(vec![text.to_owned()]))
    };
    Table::new(point.values().map(|(input, text)| (input, cells(text))))
}
