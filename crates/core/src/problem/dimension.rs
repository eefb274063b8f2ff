//! The values that one input may take.
//!
//! A search holds an input's value as one number: the value itself in a range, or the index of a level.

use calibo_base::{Error, Result, table::Values};

use super::encoding::{Hints, Kind};
use crate::numeric::summary::{max, min};

/// The values that one input may take.
#[derive(Debug, Clone, PartialEq)]
pub enum Dimension {
    /// Any number between two bounds, both included.
    Range {
        /// The lower bound.
        low: f64,
        /// The upper bound.
        high: f64,
        /// Whether it is searched on a logarithmic scale.
        is_log: bool,
        /// If there is one, the values are the lower bound plus a multiple of this.
        step: Option<f64>,
        /// Whether values are rounded to about a thousandth of the range.
        is_rounded: bool,
    },
    /// One of a list of labels or numbers.
    Levels(Vec<String>),
}

impl Dimension {
    /// Any number from `low` to `high`.
    pub fn range(low: f64, high: f64) -> Self {
        Self::Range { low, high, is_log: false, step: None, is_rounded: false }
    }

    /// One of `levels`. If they are all numbers, the model treats them as numbers.
    pub fn levels(levels: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::Levels(levels.into_iter().map(|level| level.to_string()).collect())
    }

    /// Searches a range on a logarithmic scale.
    pub fn log(mut self) -> Self {
        if let Self::Range { is_log, .. } = &mut self {
            *is_log = true;
        }
        self
    }

    /// Keeps a range to whole numbers.
    pub fn whole(mut self) -> Self {
        if let Self::Range { low, high, .. } = &mut self {
            (*low, *high) = (low.ceil(), high.floor());
        }
        self.step(1.0)
    }

    /// Keeps a range to its lower bound plus multiples of `size`.
    pub fn step(mut self, size: f64) -> Self {
        if let Self::Range { step, .. } = &mut self {
            *step = Some(size);
        }
        self
    }

    /// Rounds a range's values to a precision that an experimenter can set.
    pub fn rounded(mut self) -> Self {
        if let Self::Range { is_rounded, .. } = &mut self {
            *is_rounded = true;
        }
        self
    }

    /// Refuses an empty range, a log scale that reaches zero, and levels that are empty or repeated.
    pub fn check(&self) -> Result<()> {
        let is_faulty =
            |levels: &[String], index: usize| levels[index].is_empty() || levels[..index].contains(&levels[index]);
        Err(Error::input(match *self {
            Self::Range { low, high, step, .. }
                if !(high - low).is_finite() || low > high || (low == high && step.is_none()) =>
            {
                "a range needs a lower bound below its upper one"
            }
            Self::Range { low, is_log: true, .. } if low <= 0.0 => "a range on a log scale must lie above zero",
            Self::Range { step: Some(step), .. } if !(step > 0.0 && step.is_finite()) => "a step must be above zero",
            Self::Levels(ref levels)
                if levels.is_empty() || (0..levels.len()).any(|index| is_faulty(levels, index)) =>
            {
                "each level must have a name, and be given once"
            }
            _ => return Ok(()),
        }))
    }

    /// The dimension that spans the values seen in a column.
    pub fn seen(kind: &Kind, values: &[f64]) -> Option<Self> {
        let is_whole = values.iter().all(|value| value.is_nan() || value.fract() == 0.0);
        match kind {
            &(Kind::Linear([low, high]) | Kind::Log([low, high])) => {
                let is_log = matches!(kind, Kind::Log(_));
                Some(Self::Range { low, high, is_log, step: is_whole.then_some(1.0), is_rounded: true })
            }
            Kind::Categorical(labels, _) => Some(Self::Levels(labels.clone())),
            Kind::Constant(value) => Some(Self::Levels(vec![value.clone()])),
            Kind::Unused(_) => None,
        }
    }

    /// The value in a row of `cells`, if it lies within the bounds or is one of the levels.
    pub(super) fn value_in(&self, cells: &Values, row: usize) -> Option<f64> {
        let number = cells.number(row);
        match self {
            Self::Range { low, high, .. } => number.filter(|number| (*low..=*high).contains(number)),
            Self::Levels(levels) => {
                let cell = cells.text(row);
                let is_it = |level: &String| *level == cell || (number.is_some() && level.parse().ok() == number);
                levels.iter().position(is_it).map(|index| index as f64)
            }
        }
    }

    /// Adds the hint that makes the column `name` match this dimension.
    pub fn add_hint(&self, name: &str, hints: &mut Hints) {
        let list = match self {
            Self::Range { is_log: true, .. } => &mut hints.log,
            Self::Range { .. } => &mut hints.linear,
            Self::Levels(levels) if levels.iter().any(|level| level.parse::<f64>().is_err()) => &mut hints.categorical,
            Self::Levels(_) => return,
        };
        list.push(name.to_owned());
    }

    /// Whether a row of `cells` lies within the bounds or is one of the levels.
    pub fn admits(&self, cells: &Values, row: usize) -> bool {
        self.value_in(cells, row).is_some()
    }

    pub(super) fn cells(&self, values: impl Iterator<Item = f64>) -> Values {
        match self {
            Self::Range { .. } => Values::Numbers(values.collect()),
            Self::Levels(levels) => Values::Texts(values.map(|index| levels[index as usize].clone()).collect()),
        }
    }

    /// The amount that `value` stands for. It is NaN for a label.
    pub(super) fn amount(&self, value: f64) -> f64 {
        if let Self::Levels(levels) = self { levels[value as usize].parse().unwrap_or(f64::NAN) } else { value }
    }

    /// How many values it has, unless it is continuous.
    pub(super) fn size(&self) -> Option<usize> {
        match *self {
            Self::Levels(ref levels) => Some(levels.len()),
            Self::Range { low, high, step, .. } => {
                step.map(|step| (((high - low) / step + 1e-9) as usize).saturating_add(1))
            }
        }
    }

    /// The value with this index, among those that `size` counts.
    pub(super) fn nth(&self, index: usize) -> f64 {
        match *self {
            Self::Range { low, step: Some(step), .. } => self.nearest(low + index as f64 * step),
            _ => index as f64,
        }
    }

    /// The value at the fraction `share` of the dimension. Beyond 0 and 1 it is a bound.
    pub(super) fn at(&self, share: f64) -> f64 {
        let value = match (self, self.size()) {
            (&Self::Range { low, high, is_log: true, .. }, _) => low * libm::pow(high / low, share),
            (&Self::Range { low, high, .. }, None) => low + share * (high - low),
            (_, size) => return size.map_or(0.0, |size| self.nth(((share * size as f64) as usize).min(size - 1))),
        };
        match *self {
            Self::Range { low, high, step: None, .. } => self.rounding(value.clamp(low, high)),
            _ => self.nearest(value),
        }
    }

    /// A range's value after a move by the share `by` of its width. A move on steps goes at least one step.
    pub(super) fn moved(&self, value: f64, by: f64) -> f64 {
        match (self, self.at(self.share(value) + by)) {
            _ if by == 0.0 => value,
            (&Self::Range { step: Some(step), .. }, moved) if moved == value => self.nearest(value + step.copysign(by)),
            (_, moved) => moved,
        }
    }

    /// The least and the greatest amount.
    pub(super) fn ends(&self) -> [f64; 2] {
        let amounts = || (0..self.size().unwrap_or(0)).map(|index| self.amount(index as f64));
        if let Self::Range { low, high, .. } = *self { [low, high] } else { [min(amounts()), max(amounts())] }
    }

    /// The value whose amount is nearest to `amount`.
    pub(super) fn nearest_to(&self, amount: f64) -> f64 {
        let Self::Levels(levels) = self else { return self.nearest(amount) };
        let gap = |index: &usize| (self.amount(*index as f64) - amount).abs();
        (0..levels.len()).min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0) as f64
    }

    /// The inverse of `at` for a range.
    pub(super) fn share(&self, value: f64) -> f64 {
        match *self {
            Self::Range { low, high, is_log: true, .. } => libm::log(value / low) / libm::log(high / low).max(1e-300),
            Self::Range { low, high, step, .. } => {
                (value - low + 0.5 * step.unwrap_or(0.0)) / (high - low + step.unwrap_or(0.0))
            }
            Self::Levels(_) => 0.5,
        }
    }

    /// The nearest value that lies within a range's bounds and on its steps.
    pub(super) fn nearest(&self, value: f64) -> f64 {
        let Self::Range { low, high, is_log, step, .. } = *self else { return value };
        let value = step
            .zip(self.size())
            .map_or(value, |(step, size)| low + step * ((value - low) / step).round().clamp(0.0, (size - 1) as f64));
        // Without this, a sum of decimals would be printed as 0.30000000000000004.
        let size = if is_log { value.max(low) } else { low.abs().max(high.abs()).max(1e-200) };
        round_to(value, 1e-13 * size).clamp(low, high) + 0.0
    }

    /// Rounds a value of a range that asks for it.
    pub(super) fn rounding(&self, value: f64) -> f64 {
        match *self {
            Self::Range { low, high, is_log, step: None, is_rounded: true } => {
                let unit = if is_log { (value / 100.0).min((high - low) / 300.0) } else { (high - low) / 300.0 };
                if value == low || value == high { value } else { round_to(value, unit).clamp(low, high) + 0.0 }
            }
            _ => value,
        }
    }
}

/// Rounds to a multiple of the largest power of ten that is at most `unit`.
fn round_to(value: f64, unit: f64) -> f64 {
    let power = libm::log10(unit).floor().max(-300.0) as i32;
    let scale = 10f64.powi(power.abs());
    if power < 0 { (value * scale).round() / scale } else { (value / scale).round() * scale }
}
