//! A local search for the best score within ranges and levels. It needs no gradient, so any surrogate will do.

use calibo_base::Result;

use crate::{
    numeric::Rng,
    problem::{Region, Setting},
};

/// How many climbs go on after each round.
const SURVIVORS: [usize; 10] = [8, 8, 2, 2, 2, 1, 1, 1, 1, 1];
/// The shares of the parabolas' joint step that are tried.
const STRIDES: [f64; 4] = [2.0, 1.0, 0.5, 0.2];

struct Climb {
    setting: Setting,
    score: f64,
    /// The size of a move, as a share of each range.
    radius: f64,
}

/// Climbs from each of `starts`, which come with a radius, and returns the best setting found. In a tie, the earlier
/// start wins.
///
/// Each round probes every range on both sides, and then steps to the top of all their parabolas at once. It also tries
/// some random neighbours, which reach other levels and far values.
pub(super) fn ascend(
    region: &Region,
    starts: Vec<(Setting, f64)>,
    rng: &mut Rng,
    score: impl Fn(&[&Setting]) -> Result<Vec<f64>>,
) -> Result<Option<Setting>> {
    let mut climbs = Vec::from_iter(starts.into_iter().map(|(setting, radius)| Climb { setting, score: 0.0, radius }));
    let score = |groups: &[Vec<Setting>]| score(&Vec::from_iter(groups.iter().flatten()));
    let ranges = region.ranges();
    let random = 8 + 4 * (region.dimensions.len() - ranges.len()).min(20);
    for &survivors in &SURVIVORS[..if climbs.is_empty() { 0 } else { SURVIVORS.len() }] {
        // A climb's own setting is scored again with the others, since an acquisition may rank them against each other.
        let around = |climb: &Climb| {
            let probe =
                |&input: &usize| [-climb.radius, climb.radius].map(|by| region.moved(&climb.setting, &[(input, by)]));
            [climb.setting.clone()].into_iter().chain(ranges.iter().flat_map(probe)).collect()
        };
        let probes: Vec<Vec<Setting>> = climbs.iter().map(around).collect();
        let probed = if ranges.is_empty() { vec![0.0; climbs.len()] } else { score(&probes)? };
        let mut tries = Vec::new();
        for ((climb, mut probes), scores) in climbs.iter().zip(probes).zip(probed.chunks(1 + 2 * ranges.len())) {
            let top = |(&input, sides): (&usize, &[f64])| (input, climb.radius * vertex(sides[0], scores[0], sides[1]));
            let step = Vec::from_iter(ranges.iter().zip(scores[1..].chunks(2)).map(top));
            let stride = |share: f64| {
                region.moved(&climb.setting, &Vec::from_iter(step.iter().map(|&(input, by)| (input, share * by))))
            };
            let mut own = vec![climb.setting.clone(), probes.swap_remove(best_of(scores))];
            own.extend(STRIDES.map(stride));
            own.extend(region.neighbours(&climb.setting, climb.radius, random, rng));
            tries.push(own);
        }
        let mut scores = &score(&tries)?[..];
        for (climb, mut own) in climbs.iter_mut().zip(tries) {
            let best = best_of(&scores[..own.len()]);
            let setting = own.swap_remove(best);
            let moved = region.longest_leg(&climb.setting, &setting);
            *climb = Climb {
                radius: (0.5 * moved).clamp(0.25 * climb.radius, 2.0 * climb.radius).min(0.25),
                score: scores[best],
                setting,
            };
            scores = &scores[own.len() + 1..];
        }
        climbs.sort_by(|a, b| b.score.total_cmp(&a.score));
        climbs.truncate(survivors);
    }
    Ok(climbs.into_iter().next().filter(|climb| climb.score > f64::NEG_INFINITY).map(|climb| climb.setting))
}

/// The first of the highest.
fn best_of(scores: &[f64]) -> usize {
    (0..scores.len()).fold(0, |best, index| if scores[index] > scores[best] { index } else { best })
}

/// The top of the parabola through scores at −1, 0 and 1, within ±2.
fn vertex(left: f64, middle: f64, right: f64) -> f64 {
    let (slope, bend) = (0.5 * (right - left), 2.0 * middle - left - right);
    if bend > 0.0 && bend.is_finite() {
        (slope / bend).clamp(-2.0, 2.0)
    } else if left.max(right) > middle {
        if right > left { 2.0 } else { -2.0 }
    } else {
        0.0
    }
}
