//! The step that chooses the next point, which Algorithm 1 and `Optimizer` share.

use calibo_base::{Error, Result};
use rand::RngExt;

use crate::numeric::Rng;

/// The available candidate with the largest score, if there is one. A tie is broken at random.
pub(super) fn best_available(scores: &[f64], available: &[bool], ties: &mut Rng) -> Result<Option<usize>> {
    if scores.len() != available.len() || scores.iter().any(|score| score.is_nan()) {
        return Err(Error::failure("the acquisition did not give a number for every candidate"));
    }
    let mut best = f64::NEG_INFINITY;
    let mut leaders = Vec::new();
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
