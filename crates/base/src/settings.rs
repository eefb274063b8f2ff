//! Typed settings from untyped values, with errors that name the key at fault.

use std::{fmt::Display, ops::RangeInclusive};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::{Error, Result};

/// Reads typed settings from `value`.
pub fn parse<T: DeserializeOwned>(value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(explained)
}

/// It is apart from `parse`, so that it is compiled once and not for each type.
fn explained(failure: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let mut path: Vec<String> = (failure.path().iter())
        .filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
            Segment::Unknown => None,
        })
        .collect();
    // serde offers its unknown and expected names only inside the message, in backticks.
    let message = failure.inner().to_string();
    let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let error = match names.split_first() {
        Some((word, known)) if message.starts_with("unknown field") => {
            if path.last().is_none_or(|last| last != word) {
                path.push((*word).to_owned());
            }
            Error::unknown("key", word, known)
        }
        Some((word, known)) if message.starts_with("unknown variant") => Error::unknown("choice", word, known),
        Some((word, _)) if message.starts_with("missing field") => Error::input(format!("the key `{word}` is missing")),
        _ => Error::input(match path.last() {
            Some(key) => format!("`{key}`: {message}"),
            None => message.clone(),
        }),
    };
    path.into_iter().rev().fold(error, Error::under)
}

/// Serialises settings so that equal ones match: defaults are filled in, keys are sorted and a float `1` is `1.0`.
pub fn canonical(settings: &impl Serialize) -> Result<Value> {
    let mut value = serde_json::to_value(settings).map_err(|cause| Error::failure(cause.to_string()))?;
    value.sort_all_objects();
    Ok(value)
}

/// Refuses the setting `key` if it lies outside `range`.
pub fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    let rule = || format!("lie between {} and {}, not at {value}", range.start(), range.end());
    if range.contains(&value) { Ok(()) } else { require(key, false, &rule()) }
}

/// Refuses the setting `key` unless it is above zero.
pub fn positive(key: &str, value: f64) -> Result<()> {
    require(key, value > 0.0 && value.is_finite(), "be above zero")
}

/// Refuses the setting `key` unless `holds`; `rule` completes "`key` must …".
pub fn require(key: &str, holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::input(format!("`{key}` must {rule}")).under(key)) }
}
