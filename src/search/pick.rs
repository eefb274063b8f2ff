//! From scores to a pick.

use rand::RngExt;

use crate::{
    error::{Error, Result},
    numeric::Rng,
};

/// The available candidate with the largest score, and any of them in a tie. `None` if none is available.
pub(crate) fn best_available(scores: &[f64], available: &[bool], ties: &mut Rng) -> Result<Option<usize>> {
    if scores.len() != available.len() || scores.iter().any(|score| score.is_nan()) {
        return Err(Error::failure("the acquisition did not give a number for every candidate"));
    }
    let (mut best, mut leaders) = (f64::NEG_INFINITY, Vec::new());
    for (row, &score) in scores.iter().enumerate() {
        if score >= best && available[row] {
            if score > best {
                leaders.clear();
            }
            best = score;
            leaders.push(row);
        }
    }
    Ok((!leaders.is_empty()).then(|| leaders[ties.random_range(0..leaders.len())]))
}
