//! Where an optimiser searches.

use std::ops::Range;

use calibo_base::{Error, Result, table::Table};
use ndarray::{Array2, Axis, s};

use super::{
    Action, Dimension, Domain, Point, Region, Requirement, Scale, Setting,
    condition::Conditions,
    encoding::{Encoding, Hints},
    point::{point_in, row_of},
};
use crate::numeric::Seed;

/// How many candidates cover a space of ranges. The search of the ranges starts from the best of them.
const CANDIDATES: usize = 2000;

/// Where an optimiser searches: within ranges and levels, or among listed candidates.
#[derive(Debug, Clone)]
pub struct Space {
    domain: Domain,
    /// A space that was made from a bare domain has no named inputs.
    inputs: Option<NamedInputs>,
    region: Region,
    /// The region as its settings are searched.
    workable: Region,
    conditions: Conditions,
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
        Self {
            domain,
            inputs: None,
            region: Region::default(),
            workable: Region::default(),
            conditions: Conditions::default(),
            is_open: false,
            admitted,
        }
    }
}

impl Space {
    /// A space of ranges and levels.
    pub fn new<N: Into<String>>(dimensions: impl IntoIterator<Item = (N, Dimension)>) -> Result<Self> {
        let dimensions = dimensions.into_iter().map(|(name, dimension)| (name.into(), dimension)).collect();
        Self::covering(Region { dimensions, limits: Vec::new() })
    }

    fn covering(region: Region) -> Result<Self> {
        region.check()?;
        // Limits may pin an input, but a point that is told may still differ there. So the encoding ignores them.
        let whole = Region { limits: Vec::new(), ..region.workable() };
        let mut hints = Hints::default();
        region.dimensions.iter().for_each(|(name, dimension)| dimension.add_hint(name, &mut hints));
        Self::inferred(whole.cover(CANDIDATES, Seed::of(["space"]))?, &hints)?.covered(region)
    }

    /// This space with candidates that cover `region`, in the same encoding.
    fn covered(self, region: Region) -> Result<Self> {
        let rows = region.cover(CANDIDATES, Seed::of(["space"]))?;
        self.listing(rows)?.within(region, true)
    }

    fn listing(self, rows: Table) -> Result<Self> {
        let domain = Domain::with_levels(self.encode_rows(&rows)?, &[(0.0, 1.0)])?;
        Ok(Self { domain, inputs: Some(NamedInputs { rows, ..self.named()?.clone() }), ..self })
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
        let workable = if is_open { region.workable() } else { Region::default() };
        let space = Self { region, workable, is_open, ..self };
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
        if !self.is_open {
            return self.within(region, false);
        }
        self.conditions.check(&region.limits)?;
        Self { conditions: self.conditions, ..Self::covering(region.clone())? }.covered(region)
    }

    /// Lets `input` exist only where `parent` exists and has one of `values`. Elsewhere a point need not give it, no
    /// proposal has it, and the model sees it at the middle of its range.
    pub fn with_condition(mut self, input: &str, parent: &str, values: Dimension) -> Result<Self> {
        if !self.is_open {
            return Err(Error::input("only a space of ranges and levels can have conditional inputs"));
        }
        self.dimension(input)?;
        let own = self.dimension(parent)?;
        if let Dimension::Levels(levels) = &values {
            levels.iter().try_for_each(|level| check_value(parent, own, level))?;
        }
        self.conditions.add(input, parent, values)?;
        self.conditions.check(&self.region.limits)?;
        let (rows, region) = (self.named()?.rows.clone(), self.region.clone());
        self.listing(rows)?.within(region, true)
    }

    /// Proposes only points where the inputs of `held` have its values. Results at other values still teach the model.
    /// Limits and conditions must be added first.
    pub fn holding(self, held: &Point) -> Result<Self> {
        let mut region = self.region.clone();
        for (input, value) in held.values() {
            if self.is_open {
                check_value(input, self.dimension(input)?, value)?;
            }
            region.dimensions.retain(|(name, _)| name != input);
            let place = self.region.dimensions.iter().position(|(name, _)| name == input);
            region
                .dimensions
                .insert(place.unwrap_or(region.dimensions.len()), (input.into(), Dimension::levels([value])));
        }
        if self.is_open { self.covered(region) } else { self.within(region, false) }
    }

    fn dimension(&self, input: &str) -> Result<&Dimension> {
        let found = self.region.dimensions.iter().find(|(name, _)| name == input).map(|(_, dimension)| dimension);
        found.ok_or_else(|| Error::unknown("input", input, self.region.dimensions.iter().map(|(name, _)| name)))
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
        let Some(NamedInputs { rows, .. }) = &self.inputs else { return Point::at(index) };
        Point { index: Some(index), ..self.existing_in(rows, index) }
    }

    fn existing_in(&self, rows: &Table, row: usize) -> Point {
        let mut point = point_in(rows, row);
        point.values.retain(|(input, _)| self.conditions.is_active(input, rows, row));
        point
    }

    /// A table of one row, with any value for each input that does not exist there.
    fn row_of(&self, point: &Point) -> Result<Table> {
        let (mut whole, given) = (point.clone(), row_of(point)?);
        for input in self.conditions.inputs().filter(|input| !self.conditions.is_active(input, &given, 0)) {
            whole = whole.with(input, self.named()?.rows.column(input)?.text(0));
        }
        if whole == *point { Ok(given) } else { row_of(&whole) }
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
        Some(&self.workable).filter(|region| {
            self.is_open && region.size().is_none_or(|size| size > CANDIDATES.min(self.admitted.len()))
        })
    }

    pub(crate) fn setting(&self, index: usize) -> Option<Setting> {
        self.workable.setting(&self.inputs.as_ref()?.rows, index)
    }

    pub(crate) fn point_at(&self, setting: Setting) -> Result<Point> {
        Ok(self.existing_in(&self.workable.table(&[setting])?, 0))
    }

    /// Random settings, as the model sees them, if the candidates are no such sample. All the whole numbers of a range on
    /// a log scale are not, since most of them lie in its last decade.
    pub(crate) fn typical_settings(&self, seed: Seed) -> Result<Option<Array2<f64>>> {
        let is_logged =
            self.region.dimensions.iter().any(|(_, it)| matches!(it, Dimension::Range { is_log: true, .. }));
        let is_skewed = self.is_open && is_logged && self.region.size().is_some();
        let settings = is_skewed.then(|| self.workable.settings(None, 200, seed));
        settings.filter(|all| !all.is_empty()).map(|all| self.encode_rows(&self.workable.table(&all)?)).transpose()
    }

    /// What the model sees of each row of a table of inputs.
    pub(crate) fn encode_rows(&self, rows: &Table) -> Result<Array2<f64>> {
        let inputs = self.named()?;
        let mut x = inputs.encoding.encode(rows, &mut inputs.scales.clone())?;
        for (input, columns) in
            inputs.encoding.columns().filter(|(name, _)| self.conditions.inputs().any(|it| it == name))
        {
            for row in (0..rows.rows()).filter(|&row| !self.conditions.is_active(&input, rows, row)) {
                x.slice_mut(s![row, columns.clone()]).fill(0.0);
            }
        }
        Ok(x)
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
            None => self.encode_rows(&self.row_of(point)?),
        }
    }

    pub(crate) fn encode_points(&self, points: &[Point]) -> Result<Array2<f64>> {
        let mut x = Array2::zeros((points.len(), self.domain.points().dim()));
        for (mut row, point) in x.outer_iter_mut().zip(points) {
            row.assign(&self.encode(point)?.row(0));
        }
        Ok(x)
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
        let row = self.row_of(point)?;
        let is_admitted = self.region.admitted(&row)?[0];
        // A new point has the noise and the cost of the last candidate, which in an open space is a typical one.
        let Action { noise_variance, cost, .. } = self.domain.actions()[self.admitted.len() - 1];
        self.domain.push(x.view(), noise_variance, cost, is_admitted);
        self.admitted.push(is_admitted);
        self.inputs.iter_mut().for_each(|inputs| inputs.rows.append(&row));
        Ok(self.admitted.len() - 1)
    }
}

fn check_value(input: &str, dimension: &Dimension, value: &str) -> Result<()> {
    match dimension {
        _ if dimension.admits(row_of(&Point::default().with(input, value))?.column(input)?, 0) => Ok(()),
        Dimension::Levels(levels) => Err(Error::unknown(&format!("`{input}` level"), value, levels)),
        Dimension::Range { low, high, .. } => {
            Err(Error::input(format!("`{input}` is never {value}")).hint(format!("give a number from {low} to {high}")))
        }
    }
}
