//! Ranges and levels of inputs, with linear limits on them.

use calibo_base::{Error, Result, table::Table};
use rand::{RngExt, seq::SliceRandom};

use super::{
    Dimension, Requirement,
    requirement::impossible,
    sums::{Sums, excess},
};
use crate::numeric::{Rng, Seed, normal};

/// How many points are tried before limits are called impossible.
const TRIES: usize = 2000;
const FEW_TRIES: usize = 100;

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
            // Each sum, with the size of its terms. Rounding is measured against that, so a limit holds in any unit.
            let mut sums = vec![(0.0, 0.0); table.rows()];
            for (name, factor) in &limit.terms {
                let amounts = table.numbers(name).map_err(|error| error.context(format_args!("in `{limit}`")))?;
                for ((sum, size), amount) in sums.iter_mut().zip(amounts) {
                    *sum += factor * amount;
                    *size += (factor * amount).abs();
                }
            }
            let slack = if limit.low == limit.high && limit.terms.len() > 1 { 0.0101 * limit.low.abs() } else { 0.0 };
            let holds = |(sum, size): (f64, f64)| excess(limit, sum).abs() <= slack + 1e-9 * size;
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
    pub(super) fn check(&self) -> Result<()> {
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
        let workable = self.workable();
        let mut settings = workable.spread(count, seed);
        if settings.is_empty() {
            settings = workable.spread(TRIES, seed);
        }
        if settings.is_empty() {
            return Err(
                self.refusal("setting of the inputs", |region| region.workable().spread(TRIES, seed).is_empty())
            );
        }
        self.table(&settings)
    }

    fn spread(&self, count: usize, seed: Seed) -> Vec<Setting> {
        self.settings(self.size().filter(|&total| total <= count), count, seed)
    }

    /// All `total` settings if that is given, or else a Latin hypercube of `count`, as far as they meet the limits.
    pub(super) fn settings(&self, total: Option<usize>, count: usize, seed: Seed) -> Vec<Setting> {
        let mut settings =
            Vec::from_iter((0..total.unwrap_or(count)).map(|_| Vec::with_capacity(self.dimensions.len())));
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

    pub(crate) fn table(&self, settings: &[impl AsRef<[f64]>]) -> Result<Table> {
        let cells =
            |input: usize| self.dimensions[input].1.cells(settings.iter().map(|setting| setting.as_ref()[input]));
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

    /// The inputs that are ranges with more than one value.
    pub(crate) fn ranges(&self) -> Vec<usize> {
        let is_range =
            |&input: &usize| matches!(self.dimensions[input].1, Dimension::Range { low, high, .. } if low < high);
        (0..self.dimensions.len()).filter(is_range).collect()
    }

    /// `from`, with some ranges moved by a share of their widths, if the limits allow anything near that.
    pub(crate) fn moved(&self, from: &Setting, moves: &[(usize, f64)]) -> Setting {
        let mut setting = from.clone();
        moves.iter().for_each(|&(input, by)| setting[input] = self.dimensions[input].1.moved(from[input], by));
        if self.sums().enforce(&mut setting) { setting } else { from.clone() }
    }

    /// The largest difference between two settings, as a share of its range.
    pub(crate) fn longest_leg(&self, a: &Setting, b: &Setting) -> f64 {
        let legs = self.dimensions.iter().zip(a.iter().zip(b)).filter(|(_, (a, b))| a != b);
        legs.map(|((_, dimension), (&a, &b))| (dimension.share(a) - dimension.share(b)).abs()).fold(0.0, f64::max)
    }

    /// This region as a search can best work in it. A range is cut down if the limits leave only a small part of it, and
    /// is not rounded if no rounded setting meets them.
    pub(super) fn workable(&self) -> Self {
        let mut region = self.clone();
        for (input, [least, most]) in self.sums().bounds() {
            if let Dimension::Range { low, high, step, .. } = &mut region.dimensions[input].1 {
                let least = step.map_or(least, |step| *low + step * ((least - *low) / step + 1e-9).floor());
                let (least, most) = (least.max(*low), most.min(*high));
                if least < most && most - least < 0.5 * (*high - *low) {
                    (*low, *high) = (least, most);
                }
            }
        }
        let is_limited = |name: &str| self.limits.iter().any(|limit| limit.names().any(|other| other == name));
        if !self.limits.is_empty() && region.spread(FEW_TRIES, Seed::of(["limits"])).is_empty() {
            for (_, dimension) in region.dimensions.iter_mut().filter(|(name, _)| is_limited(name)) {
                if let Dimension::Range { is_rounded, .. } = dimension {
                    *is_rounded = false;
                }
            }
        }
        region
    }

    fn sums(&self) -> Sums<'_> {
        Sums::new(&self.limits, &self.dimensions)
    }
}
