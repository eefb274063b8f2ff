//! A local search for the best score within ranges and levels. It needs no gradient, so any surrogate will do.

use calibo_base::Result;

use crate::{
    numeric::Rng,
    problem::{Region, Setting},
};

const ROUNDS: usize = 20;
/// After this round, only the best two climbs go on.
const TRIAL_ROUNDS: usize = 8;

struct Climb {
    setting: Setting,
    score: f64,
    /// The size of a move, as a share of each range.
    radius: f64,
}

/// Climbs from each of `starts`, and returns the best setting found. In a tie, the earlier start wins.
///
/// Each round scores all neighbours in one call. A climb moves to its best neighbour, or else looks closer.
pub(super) fn ascend(
    region: &Region,
    starts: Vec<Setting>,
    rng: &mut Rng,
    score: impl Fn(&[Setting]) -> Result<Vec<f64>>,
) -> Result<Option<Setting>> {
    let mut climbs: Vec<Climb> = starts.into_iter().map(|setting| Climb { setting, score: 0.0, radius: 0.1 }).collect();
    let count = (8 + 4 * region.dimensions.len()).min(100);
    for round in 0..ROUNDS {
        if climbs.is_empty() {
            break;
        }
        // A climb's own setting is scored again with its neighbours, since an acquisition may rank them against each other.
        let mut settings = Vec::new();
        let mut ends = vec![0];
        for climb in &climbs {
            settings.push(climb.setting.clone());
            settings.extend(region.neighbours(&climb.setting, climb.radius, count, rng));
            ends.push(settings.len());
        }
        let scores = score(&settings)?;
        for (climb, own) in climbs.iter_mut().zip(ends.windows(2)) {
            let better = (own[0]..own[1]).filter(|&index| scores[index] > scores[own[0]]);
            // Many better neighbours mean a slope, and few mean that the top is near.
            climb.radius *= match better.clone().count() {
                0 => 0.4,
                few if 6 * few < count => 0.75,
                _ => 1.2,
            };
            let best = better.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(own[0]);
            climb.setting = std::mem::take(&mut settings[best]);
            climb.score = scores[best];
        }
        climbs.sort_by(|a, b| b.score.total_cmp(&a.score));
        climbs.truncate(if round < TRIAL_ROUNDS { climbs.len() } else { 2 });
    }
    Ok(climbs.into_iter().next().filter(|climb| climb.score > f64::NEG_INFINITY).map(|climb| climb.setting))
}
