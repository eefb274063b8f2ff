//! What an experiment that was stopped early would have given, judging by those that ran to their end.

use std::collections::{BTreeMap, HashMap};

/// All values are losses, so lower is better.
#[derive(Default)]
pub(super) struct Progress {
    /// The values that each unfinished experiment has reported, by step.
    running: HashMap<usize, BTreeMap<u64, f64>>,
    /// For each step, the values of the finished experiments there, and their results. Both are sorted.
    finished: BTreeMap<u64, [Vec<f64>; 2]>,
}

impl Progress {
    pub fn report(&mut self, candidate: usize, step: u64, value: f64) {
        self.running.entry(candidate).or_default().insert(step, value);
    }

    pub fn end(&mut self, candidate: usize, result: Option<f64>) {
        let curve = self.running.remove(&candidate).into_iter().flatten().filter(|(_, value)| value.is_finite());
        for ((step, value), result) in curve.filter_map(|point| Some((point, result?))) {
            for (sorted, value) in self.finished.entry(step).or_default().iter_mut().zip([value, result]) {
                sorted.insert(sorted.partition_point(|other| *other < value), value);
            }
        }
    }

    /// The result with the rank that the candidate's last value has at that step. It is never the best result, since
    /// nothing has shown that. There is none if the value is not finite, or if no finished experiment reported so early.
    pub fn estimate(&self, candidate: usize) -> Option<f64> {
        let (&step, &value) = self.running.get(&candidate)?.last_key_value().filter(|(_, value)| value.is_finite())?;
        let (_, [values, results]) = self.finished.range(..=step).next_back()?;
        let above = values.partition_point(|other| *other <= value);
        Some(match above.checked_sub(1) {
            None => results[1.min(results.len() - 1)],
            Some(below) if above == values.len() => results[below] + (value - values[below]),
            Some(below) => {
                let share = (value - values[below]) / (values[above] - values[below]);
                results[below] + share * (results[above] - results[below])
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Progress;

    #[test]
    fn a_stopped_curve_keeps_its_rank_among_the_finished_ones() {
        let mut progress = Progress::default();
        for (candidate, early, result) in [(0, 8.0, 3.0), (1, 4.0, 1.0), (2, 6.0, 2.0)] {
            progress.report(candidate, 2, early);
            progress.end(candidate, Some(result));
        }
        for (step, value, expected) in
            [(2, 7.0, Some(2.5)), (3, 18.0, Some(13.0)), (2, 1.0, Some(2.0)), (1, 7.0, None), (2, f64::NAN, None)]
        {
            progress.report(9, step, value);
            assert_eq!(progress.estimate(9), expected);
            progress.end(9, None);
        }
    }
}
