//! The values that one input may take, and candidates that cover several such inputs.

use calibo_base::{Error, Result, number::significant};
use rand::{RngExt, seq::SliceRandom};

use super::encoding::Kind;
use crate::numeric::Seed;

/// The values that one input may take.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Dimension {
    /// Any number between two bounds, both included.
    #[non_exhaustive]
    Range {
        /// The lower bound.
        low: f64,
        /// The upper bound.
        high: f64,
        /// Whether it is searched on a logarithmic scale.
        is_log: bool,
        /// Whether only whole numbers are allowed.
        is_whole: bool,
    },
    /// One of a list of labels or numbers.
    Levels(Vec<String>),
}

impl Dimension {
    /// Any number from `low` to `high`.
    pub fn range(low: f64, high: f64) -> Self {
        Self::Range { low, high, is_log: false, is_whole: false }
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
        if let Self::Range { is_whole, .. } = &mut self {
            *is_whole = true;
        }
        self
    }

    /// Refuses an empty range, a log scale that reaches zero, and levels that are empty or repeated.
    pub fn check(&self) -> Result<()> {
        let is_faulty =
            |levels: &[String], index: usize| levels[index].is_empty() || levels[..index].contains(&levels[index]);
        Err(Error::input(match *self {
            Self::Range { low, high, .. } if !(low < high && (high - low).is_finite()) => {
                "a range needs a lower bound below its upper one"
            }
            Self::Range { low, is_log: true, .. } if low <= 0.0 => "a range on a log scale must lie above zero",
            Self::Range { low, high, is_whole: true, .. } if low.ceil() > high => "the range holds no whole number",
            Self::Levels(ref levels)
                if levels.is_empty() || (0..levels.len()).any(|index| is_faulty(levels, index)) =>
            {
                "each level must have a name, and be given once"
            }
            _ => return Ok(()),
        }))
    }

    /// The dimension that spans the values seen in a column.
    #[doc(hidden)]
    pub fn seen(kind: &Kind, values: &[f64]) -> Option<Self> {
        let is_whole = values.iter().all(|value| value.is_nan() || value.fract() == 0.0);
        match kind {
            &(Kind::Linear([low, high]) | Kind::Log([low, high])) => {
                Some(Self::Range { low, high, is_log: matches!(kind, Kind::Log(_)), is_whole })
            }
            Kind::Categorical(labels, _) => Some(Self::Levels(labels.clone())),
            Kind::Constant(value) => Some(Self::Levels(vec![value.clone()])),
            Kind::Unused(_) => None,
        }
    }

    /// Whether `cell` is one of its values.
    pub fn admits(&self, cell: &str) -> bool {
        let number = cell.parse::<f64>().ok();
        match self {
            Self::Range { low, high, .. } => number.is_some_and(|number| (*low..=*high).contains(&number)),
            Self::Levels(levels) => {
                levels.iter().any(|level| level == cell || (number.is_some() && level.parse().ok() == number))
            }
        }
    }

    /// The value at the fraction `share` of the dimension, rounded to a precision that an experimenter can set.
    fn at(&self, share: f64) -> String {
        match *self {
            Self::Levels(ref levels) => levels[((share * levels.len() as f64) as usize).min(levels.len() - 1)].clone(),
            Self::Range { low, high, is_log, is_whole } => {
                let (from, to) = if is_whole && !is_log { (low - 0.5, high + 0.5) } else { (low, high) };
                let value = if is_log { from * libm::pow(to / from, share) } else { from + share * (to - from) };
                if is_whole {
                    return (value.round().clamp(low.ceil(), high.floor()) + 0.0).to_string();
                }
                let extra = if is_log { 0.0 } else { libm::log10(value.abs() / (high - low)).ceil() };
                significant(value, (3.0 + extra).clamp(1.0, 15.0) as usize)
                    .parse()
                    .unwrap_or(value)
                    .clamp(low, high)
                    .to_string()
            }
        }
    }
}

/// Gives a column of cells for each dimension. They list every combination if all dimensions are levels and there are at
/// most `count` combinations. Otherwise they are a Latin hypercube (McKay, Beckman and Conover 1979).
pub fn candidates(dimensions: &[Dimension], count: usize, seed: Seed) -> Vec<Vec<String>> {
    let sizes: Option<Vec<usize>> = dimensions
        .iter()
        .map(|dimension| if let Dimension::Levels(levels) = dimension { Some(levels.len()) } else { None })
        .collect();
    let combinations =
        sizes.as_ref().and_then(|sizes| sizes.iter().try_fold(1usize, |product, &size| product.checked_mul(size)));
    let column = |(input, dimension): (usize, &Dimension)| {
        if let Some((sizes, total)) = sizes.as_ref().zip(combinations.filter(|&total| total <= count)) {
            let stride = sizes[input + 1..].iter().product::<usize>();
            let size = sizes[input];
            return (0..total).map(|row| dimension.at(((row / stride % size) as f64 + 0.5) / size as f64)).collect();
        }
        let mut strata = Vec::from_iter(0..count);
        let mut rng = seed.child("candidates").child(input).rng();
        strata.shuffle(&mut rng);
        strata.into_iter().map(|stratum| dimension.at((stratum as f64 + rng.random::<f64>()) / count as f64)).collect()
    };
    dimensions.iter().enumerate().map(column).collect()
}
