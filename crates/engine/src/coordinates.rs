//! A task's place in its stage's matrix.

use std::{cmp::Ordering, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

/// One value of an axis.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Scalar {
    /// True or false.
    Flag(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// A name.
    Text(Arc<str>),
}

impl Scalar {
    /// Turns a whole `Number` into an `Integer`, so that `1.0` and `1` are the same coordinate.
    pub(crate) fn normalised(&self) -> Self {
        match *self {
            Self::Number(x) if x.fract() == 0.0 && x.abs() < 9e15 => Self::Integer(x as i64),
            _ => self.clone(),
        }
    }
}

impl Ord for Scalar {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Flag(a), Self::Flag(b)) => a.cmp(b),
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Integer(a), Self::Number(b)) => (*a as f64).total_cmp(b).then(Ordering::Less),
            (Self::Number(_), Self::Integer(_)) => other.cmp(self).reverse(),
            (Self::Flag(_), _) | (_, Self::Text(_)) => Ordering::Less,
            (Self::Text(_), _) | (_, Self::Flag(_)) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Scalar {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Scalar {}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// A value for each axis, in order of the axes' names.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Coordinates(pub Vec<(Arc<str>, Scalar)>);

impl Coordinates {
    /// The value on `axis`.
    pub fn get(&self, axis: &str) -> Option<&Scalar> {
        self.0.iter().find(|(name, _)| **name == *axis).map(|(_, value)| value)
    }

    /// The axes' names.
    pub fn axes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &**name)
    }

    /// The coordinates that identify a task, in which `1.0` is `1`.
    pub(crate) fn normalised(&self) -> Self {
        Self(self.0.iter().map(|(axis, value)| (axis.clone(), value.normalised())).collect())
    }

    /// Returns a copy with one more axis.
    pub(crate) fn with(&self, axis: Arc<str>, value: Scalar) -> Self {
        let mut pairs = [&self.0[..], &[(axis, value)]].concat();
        pairs.sort();
        Self(pairs)
    }

    /// A task's name: `stage[axis=value,…]`, or just the stage's if it has no matrix.
    pub fn name_in(&self, stage: &str) -> String {
        if self.0.is_empty() { stage.to_owned() } else { format!("{stage}[{self}]") }
    }
}

impl fmt::Display for Coordinates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |position: usize| if position == 0 { "" } else { "," };
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(position, (axis, value))| write!(f, "{}{axis}={value}", separator(position)))
    }
}
