//! The Pareto front of several objectives, and the expected growth of the volume that it dominates (Emmerich,
//! Giannakoglou and Naujoks 2006). Lower is better in every objective.

use std::cmp::Ordering;

use crate::numeric::{
    improvement::ln_improvements,
    summary::{max, min},
};

/// The most points of a front that the volume takes into account, by the number of objectives.
const MAX_FRONT: [usize; 5] = [1, 1, 100, 40, 20];
pub(super) const MAX_OBJECTIVES: usize = MAX_FRONT.len() - 1;

/// The indices of the points that no other point beats in one objective without losing in any, in the order of
/// their first objective.
pub(super) fn front(points: &[Vec<f64>]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..points.len());
    order.sort_by(|&a, &b| points[a].partial_cmp(&points[b]).unwrap_or(Ordering::Equal));
    // In this order, only an earlier point can beat a later one.
    let mut unbeaten: Vec<&[usize]> = Vec::new();
    for equals in order.chunk_by(|&a, &b| points[a] == points[b]) {
        let beats = |others: &&[usize]| points[others[0]].iter().zip(&points[equals[0]]).all(|(a, b)| a <= b);
        if !unbeaten.iter().any(beats) {
            unbeaten.push(equals);
        }
    }
    unbeaten.concat()
}

/// ln of the expected volume that each candidate adds. `beliefs` has the candidates' means and SDs in each objective,
/// and the objectives are standardised.
pub(super) fn ln_expected_growth(points: &[Vec<f64>], worst: &[f64], beliefs: &[[Vec<f64>; 2]]) -> Vec<f64> {
    let kept: Vec<&[f64]> = front(points).into_iter().map(|index| points[index].as_slice()).collect();
    let count = kept.len().min(MAX_FRONT[beliefs.len()]);
    let kept: Vec<&[f64]> = (0..count).map(|rank| kept[rank * (kept.len() - 1) / (count - 1).max(1)]).collect();
    // The volume is measured from a little beyond the front's worst values, so that the front can also grow longer.
    let reference = |objective: usize| match kept.iter().map(|point| point[objective]) {
        values if count > 0 => max(values.clone()) + (0.1 * (max(values.clone()) - min(values))).max(0.5),
        _ => worst[objective],
    };
    // For each objective, the expected improvement over each of the front's values, and last over the reference.
    let improvements = |(objective, [means, sds]): (usize, &[Vec<f64>; 2])| {
        let over = |level: f64| {
            let z: Vec<f64> = means.iter().zip(sds).map(|(mean, sd)| (level - mean) / sd).collect();
            ln_improvements(&z, sds).into_iter().map(libm::exp).collect()
        };
        kept.iter().map(|point| point[objective]).chain([reference(objective)]).map(over).collect()
    };
    let improvements: Vec<Vec<Vec<f64>>> = beliefs.iter().enumerate().map(improvements).collect();
    let growth = expected_volume(&kept, Vec::from_iter(0..count), &improvements);
    growth.into_iter().map(|volume| libm::log(volume.max(1e-300))).collect()
}

/// Cuts the volume that the `members` of the front leave free into slabs across the last objective. The objectives are
/// independent, so a slab's expected volume is its expected thickness times that of its cross-section.
fn expected_volume(front: &[&[f64]], mut members: Vec<usize>, improvements: &[Vec<Vec<f64>>]) -> Vec<f64> {
    let last = improvements.len() - 1;
    members.sort_by(|&a, &b| front[a][last].total_cmp(&front[b][last]));
    let edge = |rank: usize| &improvements[last][members.get(rank).copied().unwrap_or(front.len())];
    if last == 0 {
        return edge(0).clone();
    }
    let mut volumes = vec![0.0; edge(0).len()];
    for rank in 0..=members.len() {
        let sections = expected_volume(front, members[..rank].to_vec(), &improvements[..last]);
        let [upper, lower] = [Some(rank), rank.checked_sub(1)].map(|rank| rank.map(edge));
        for (index, (volume, section)) in volumes.iter_mut().zip(sections).enumerate() {
            *volume += section * (upper.map_or(0.0, |edge| edge[index]) - lower.map_or(0.0, |edge| edge[index]));
        }
    }
    volumes
}

#[cfg(test)]
mod tests {
    use super::ln_expected_growth;

    #[test]
    fn a_sure_result_adds_the_volume_that_it_alone_dominates() {
        let growth = |points: &[Vec<f64>], at: &[f64]| {
            let beliefs: Vec<_> = at.iter().map(|&mean| [vec![mean], vec![1e-9]]).collect();
            ln_expected_growth(points, &[9.0; 3], &beliefs)[0].exp()
        };
        // The reference lies 0.5 beyond the front.
        let two = [vec![0.0, 2.0], vec![2.0, 0.0], vec![3.0, 3.0]];
        assert!((growth(&two, &[1.0, 0.5]) - 1.5).abs() < 1e-6 && growth(&two, &[2.2, 0.1]) < 1e-9);
        assert!((growth(&two, &[-1.0, 2.25]) - 0.25).abs() < 1e-6);
        let three = [vec![0.0, 2.0, 2.0], vec![2.0, 0.0, 0.0]];
        let shared = 1.5 * 0.25 + 0.5 * 1.5 * 1.5 - 0.125;
        assert!((growth(&three, &[1.0; 3]) - (1.5f64.powi(3) - shared)).abs() < 1e-6);
    }
}
