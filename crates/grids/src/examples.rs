//! The examples that a neural grid trains on, sampled once for all its trainings.

use calibo_base::{Error, Result};
use calibo_core::numeric::Seed;
use calibo_engine::operation::Artifact;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    #[default]
    Random,
    /// The file's first rows are used for validation, and the rows after them for training.
    ValidationFirst,
}

/// Chooses rows, and returns the training rows followed by the validation rows.
pub fn sample(available: usize, training: usize, validation: usize, split: Split) -> Result<Vec<usize>> {
    if training == 0 || validation == 0 || training.saturating_add(validation) > available {
        let cause = format!("cannot take {training} training and {validation} validation examples from {available}");
        return Err(Error::input(cause).hint("take at least one of each, and no more than the file holds"));
    }
    if split == Split::ValidationFirst {
        return Ok((validation..validation + training).chain(0..validation).collect());
    }
    let mut rows: Vec<usize> = (0..available).collect();
    rows.shuffle(&mut Seed::of(["examples"]).rng());
    rows.truncate(training + validation);
    Ok(rows)
}

pub fn write(name: &str, examples: &impl Serialize) -> Result<Artifact> {
    Ok(Artifact::default()
        .with(name, postcard::to_stdvec(examples).map_err(|cause| Error::failure(cause.to_string()))?))
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|cause| Error::failure(format!("cannot read the examples: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::{Split, sample};

    #[test]
    fn the_first_rows_can_validate() {
        assert_eq!(sample(9, 4, 2, Split::ValidationFirst).unwrap(), [2, 3, 4, 5, 0, 1]);
    }
}
