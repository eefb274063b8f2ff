//! Ranges and levels of inputs, with linear limits on them.

use calibo_base::{Error, Result, table::Table};
use rand::{RngExt, seq::SliceRandom};

use super::{Dimension, Requirement, requirement::impossible};
use crate::numeric::{Rng, Seed, normal};

/// How many points are tried before limits are called impossible.
const TRIES: usize = 2000;

/// One value for each of a region's dimensions.
pub type Setting = Vec<f64>;

/// The experiments that are allowed.
#[derive(Debug, Clone, Default)]
pub struct Region {
    /// The inputs that are bounded, by name.
    pub dimensions: Vec<(String, Dimension)>,
    /// The linear limits on inputs.
    pub limits: Vec<Requirement>,
}

impl Region {
    /// Whether each row of `table` lies in the region. A sum may miss its bound by 1%, since sheets round their cells.
    pub(super) fn admitted(&self, table: &Table) -> Result<Vec<bool>> {
        let mut admitted = vec![true; table.rows()];
        for (name, dimension) in &self.dimensions {
            let cells = table.column(name)?;
            admitted.iter_mut().enumerate().for_each(|(row, admitted)| *admitted &= dimension.admits(cells, row));
        }
        for limit in &self.limits {
            let mut sums = vec![0.0; table.rows()];
            for (name, factor) in &limit.terms {
                let amounts = table.numbers(name).map_err(|error| error.context(format_args!("in `{limit}`")))?;
                sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += factor * amount);
            }
            let slack = if limit.low == limit.high && limit.terms.len() > 1 { 0.0101 * limit.low.abs() } else { 0.0 };
            let holds = |sum: f64| excess(limit, sum).abs() <= slack + 1e-9 * sum.abs().max(1e-3);
            admitted.iter_mut().zip(sums).for_each(|(admitted, sum)| *admitted &= holds(sum));
        }
        Ok(admitted)
    }

    /// The error for a region in which `is_empty` finds nothing. It names only the limits that are to blame.
    pub(super) fn refusal(&self, subject: &str, is_empty: impl Fn(&Self) -> bool) -> Error {
        let mut blamed = self.clone();
        for index in (0..self.limits.len()).rev() {
            let limit = blamed.limits.remove(index);
            if !is_empty(&blamed) {
                blamed.limits.insert(index, limit);
            }
        }
        if blamed.limits.is_empty() {
            return Error::input(format!("no {subject} lies within the ranges and levels"))
                .hint("widen them; or give every input a range or levels, so that new candidates are made");
        }
        impossible(&blamed.limits, subject)
    }

    /// Refuses a faulty dimension, and a limit on anything but its inputs of numbers.
    fn check(&self) -> Result<()> {
        self.dimensions
            .iter()
            .try_for_each(|(name, dimension)| dimension.check().map_err(|error| error.context(name)))?;
        for (limit, name) in self.limits.iter().flat_map(|limit| limit.names().map(move |name| (limit, name))) {
            let error = match self.dimensions.iter().find(|(other, _)| other == name) {
                None => Error::unknown("input", name, self.dimensions.iter().map(|(name, _)| name)),
                Some((_, Dimension::Levels(levels))) if levels.iter().any(|level| level.parse::<f64>().is_err()) => {
                    Error::input(format!("`{name}` holds labels, which cannot be added")).hint("list fewer levels")
                }
                Some(_) => continue,
            };
            return Err(error.context(format_args!("in `{limit}`")));
        }
        Ok(())
    }

    /// How many settings there are, leaving the limits aside, unless an input is continuous.
    pub(super) fn size(&self) -> Option<usize> {
        self.dimensions.iter().try_fold(1usize, |product, (_, dimension)| product.checked_mul(dimension.size()?))
    }

    /// Every setting, if there are at most `count`. Otherwise a Latin hypercube (McKay, Beckman and Conover 1979).
    pub fn cover(&self, count: usize, seed: Seed) -> Result<Table> {
        self.check()?;
        let mut settings = self.spread(count, seed);
        if settings.is_empty() {
            settings = self.spread(TRIES, seed);
        }
        if settings.is_empty() {
            return Err(self.refusal("setting of the inputs", |region| region.spread(TRIES, seed).is_empty()));
        }
        self.table(&settings)
    }

    fn spread(&self, count: usize, seed: Seed) -> Vec<Setting> {
        let total = self.size().filter(|&total| total <= count);
        let mut settings = vec![Vec::new(); total.unwrap_or(count)];
        let mut stride = settings.len();
        for (input, (_, dimension)) in self.dimensions.iter().enumerate() {
            if let Some(size) = dimension.size().filter(|_| total.is_some()) {
                stride /= size;
                settings
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(setting, row)| setting.push(dimension.nth(row / stride % size)));
                continue;
            }
            let mut strata = Vec::from_iter(0..count);
            let mut rng = seed.child("candidates").child(input).rng();
            strata.shuffle(&mut rng);
            for (setting, stratum) in settings.iter_mut().zip(strata) {
                setting.push(dimension.at((stratum as f64 + rng.random::<f64>()) / count as f64));
            }
        }
        let sums = self.sums();
        settings.retain_mut(|setting| if total.is_some() { sums.hold(setting) } else { sums.enforce(setting) });
        settings
    }

    pub(crate) fn table(&self, settings: &[Setting]) -> Result<Table> {
        let cells = |input: usize| self.dimensions[input].1.cells(settings.iter().map(|setting| setting[input]));
        Table::new(self.dimensions.iter().enumerate().map(|(input, (name, _))| (name, cells(input))))
    }

    /// The allowed setting nearest to a row of `table`, if the row lies within the bounds.
    pub(super) fn setting(&self, table: &Table, row: usize) -> Option<Setting> {
        let value = |(name, dimension): &(String, Dimension)| {
            Some(dimension.nearest(dimension.value_in(table.column(name).ok()?, row)?))
        };
        let mut setting: Setting = self.dimensions.iter().map(value).collect::<Option<_>>()?;
        self.sums().enforce(&mut setting).then_some(setting)
    }

    /// Up to `count` allowed settings around `centre`. Half move every range by about `radius` of its width. The others
    /// move one input alone, and sometimes far, which also tries its bounds and its other levels.
    pub(crate) fn neighbours(&self, centre: &Setting, radius: f64, count: usize, rng: &mut Rng) -> Vec<Setting> {
        let sums = self.sums();
        let neighbour = |index: usize| {
            let lone = (index % 2 == 1).then(|| rng.random_range(0..centre.len()));
            let mut setting = centre.clone();
            for (input, (value, (_, dimension))) in setting.iter_mut().zip(&self.dimensions).enumerate() {
                let is_lone = lone == Some(input);
                *value = match *dimension {
                    Dimension::Levels(_) if is_lone => dimension.at(rng.random()),
                    Dimension::Range { .. } if is_lone && index % 8 == 1 => dimension.at(rng.random_range(-0.2..1.2)),
                    Dimension::Range { step: Some(step), .. } if is_lone && index % 8 == 3 => {
                        dimension.nearest(*value + if rng.random() { step } else { -step })
                    }
                    Dimension::Range { .. } if is_lone || lone.is_none() => {
                        dimension.at(dimension.share(*value) + radius * normal::draw(rng))
                    }
                    _ => *value,
                };
            }
            sums.enforce(&mut setting).then_some(setting)
        };
        (0..count).filter_map(neighbour).collect()
    }

    fn sums(&self) -> Sums<'_> {
        let term = |(name, factor): &(String, f64)| {
            let input = self.dimensions.iter().position(|(other, _)| other == name)?;
            Some(Term { input, factor: *factor, dimension: &self.dimensions[input].1 })
        };
        Sums(self.limits.iter().map(|limit| (limit, limit.terms.iter().filter_map(term).collect())).collect())
    }
}

/// By how much `sum` lies above the limit's upper bound, or below its lower one.
fn excess(limit: &Requirement, sum: f64) -> f64 {
    (sum - limit.high).max(0.0) + (sum - limit.low).min(0.0)
}

/// The limits, with their inputs looked up.
struct Sums<'a>(Vec<(&'a Requirement, Vec<Term<'a>>)>);

struct Term<'a> {
    input: usize,
    factor: f64,
    dimension: &'a Dimension,
}

impl Sums<'_> {
    /// The excess of one limit, or zero if that is only rounding.
    fn excess(&self, index: usize, setting: &Setting) -> f64 {
        let (limit, terms) = &self.0[index];
        let amounts = terms.iter().map(|term| term.factor * term.dimension.amount(setting[term.input]));
        let excess = excess(limit, amounts.clone().sum());
        if excess.abs() <= 1e-10 * amounts.map(f64::abs).sum::<f64>() { 0.0 } else { excess }
    }

    fn hold(&self, setting: &Setting) -> bool {
        (0..self.0.len()).all(|index| self.excess(index, setting) == 0.0)
    }

    /// Moves `setting` inside the limits by projecting onto each in turn, and says whether that worked.
    fn enforce(&self, setting: &mut Setting) -> bool {
        const SWEEPS: usize = 60;
        if self.hold(setting) {
            return true;
        }
        for _ in 0..SWEEPS {
            (0..self.0.len()).for_each(|index| self.project(index, setting));
            if self.hold(setting) {
                break;
            }
        }
        for Term { input, dimension, .. } in self.0.iter().flat_map(|(_, terms)| terms) {
            setting[*input] = dimension.rounding(dimension.nearest(setting[*input]));
        }
        (0..self.0.len()).for_each(|index| self.balance(index, setting));
        self.hold(setting)
    }

    /// Shares a limit's excess among the ranges that can still move, in proportion to their widths.
    fn project(&self, index: usize, setting: &mut Setting) {
        let excess = self.excess(index, setting);
        let free = |term: &Term| match *term.dimension {
            Dimension::Range { low, high, .. } if excess != 0.0 => {
                let bound = if excess * term.factor > 0.0 { low } else { high };
                (setting[term.input] != bound).then_some((term.input, term.factor, low, high))
            }
            _ => None,
        };
        let free: Vec<_> = self.0[index].1.iter().filter_map(free).collect();
        let total: f64 = free.iter().map(|(_, factor, low, high)| (factor * (high - low)).powi(2)).sum();
        for (input, factor, low, high) in free {
            setting[input] = (setting[input] - excess * factor * (high - low).powi(2) / total).clamp(low, high);
        }
    }

    /// Lets one input take up what rounding has left of a limit's excess. An input at a bound is tried last.
    fn balance(&self, index: usize, setting: &mut Setting) {
        let excess = self.excess(index, setting);
        let broken = |setting: &Setting| (0..=index).any(|earlier| self.excess(earlier, setting) != 0.0);
        for at_bound in [false, true].into_iter().filter(|_| excess != 0.0) {
            for &Term { input, factor, dimension } in &self.0[index].1 {
                let old = setting[input];
                if matches!(*dimension, Dimension::Range { low, high, .. } if at_bound == [low, high].contains(&old)) {
                    setting[input] = dimension.nearest(old - excess / factor);
                    if !broken(setting) {
                        return;
                    }
                    setting[input] = old;
                }
            }
        }
    }
}
