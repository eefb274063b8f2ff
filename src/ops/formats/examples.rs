//! The examples that a neural grid trains on, sampled once for all its trainings.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::{
    engine::operation::Artifact,
    error::{Error, Result},
    numeric::Seed,
};

/// The training rows, then the validation rows.
pub fn sample(available: usize, training: usize, validation: usize) -> Result<Vec<usize>> {
    if training == 0 || validation == 0 || training.saturating_add(validation) > available {
        let cause = format!("cannot take {training} training and {validation} validation examples from {available}");
        return Err(Error::input(cause).hint("take at least one of each, and no more than the file holds"));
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
