//! Moves a setting of the inputs inside linear limits.

use super::{Dimension, Requirement};

const SWEEPS: usize = 1000;

/// By how much `sum` lies above the limit's upper bound, or below its lower one.
pub(super) fn excess(limit: &Requirement, sum: f64) -> f64 {
    (sum - limit.high).max(0.0) + (sum - limit.low).min(0.0)
}

/// The limits, with their inputs looked up.
pub(super) struct Sums<'a> {
    limits: Vec<(&'a Requirement, Vec<Term>)>,
    dimensions: &'a [(String, Dimension)],
}

struct Term {
    input: usize,
    factor: f64,
    /// The least and the greatest amount of the input.
    ends: [f64; 2],
}

impl<'a> Sums<'a> {
    pub fn new(limits: &'a [Requirement], dimensions: &'a [(String, Dimension)]) -> Self {
        let term = |(name, factor): &(String, f64)| {
            let input = dimensions.iter().position(|(other, _)| other == name)?;
            Some(Term { input, factor: *factor, ends: dimensions[input].1.ends() })
        };
        Self {
            limits: limits.iter().map(|limit| (limit, limit.terms.iter().filter_map(term).collect())).collect(),
            dimensions,
        }
    }

    /// For each input of each limit, the amounts between which that limit can be met.
    pub fn bounds(&self) -> Vec<(usize, [f64; 2])> {
        let mut bounds = Vec::new();
        for (limit, terms) in &self.limits {
            for own in terms {
                let others =
                    terms.iter().filter(|term| term.input != own.input).map(|it| it.ends.map(|end| it.factor * end));
                let (least, most) = others.fold((0.0, 0.0), |sums, [a, b]| (sums.0 + a.min(b), sums.1 + a.max(b)));
                let [a, b] = [limit.low - most, limit.high - least].map(|room| room / own.factor);
                bounds.push((own.input, [a.min(b), a.max(b)]));
            }
        }
        bounds
    }

    fn amounts(&self, setting: &[f64]) -> Vec<f64> {
        self.dimensions.iter().zip(setting).map(|((_, dimension), &value)| dimension.amount(value)).collect()
    }

    /// The excess of one limit, or zero if that is only rounding.
    fn excess(&self, index: usize, amounts: &[f64], tolerance: f64) -> f64 {
        let (limit, terms) = &self.limits[index];
        let parts = terms.iter().map(|term| term.factor * amounts[term.input]);
        let excess = excess(limit, parts.clone().sum());
        if excess.abs() <= tolerance * parts.map(f64::abs).sum::<f64>() { 0.0 } else { excess }
    }

    fn first_hold(&self, count: usize, amounts: &[f64], tolerance: f64) -> bool {
        (0..count).all(|index| self.excess(index, amounts, tolerance) == 0.0)
    }

    pub fn hold(&self, setting: &[f64]) -> bool {
        self.limits.is_empty() || self.first_hold(self.limits.len(), &self.amounts(setting), 1e-10)
    }

    /// Moves `setting` inside the limits by projecting onto each in turn, and says whether that worked.
    pub fn enforce(&self, setting: &mut [f64]) -> bool {
        if self.hold(setting) {
            return true;
        }
        let mut amounts = self.amounts(setting);
        for _ in 0..SWEEPS {
            let before = amounts.clone();
            (0..self.limits.len()).for_each(|index| self.project(index, &mut amounts));
            if amounts == before {
                break;
            }
        }
        for Term { input, .. } in self.limits.iter().flat_map(|(_, terms)| terms) {
            let dimension = &self.dimensions[*input].1;
            setting[*input] = dimension.rounding(dimension.nearest_to(amounts[*input]));
        }
        (0..self.limits.len()).for_each(|index| self.balance(index, setting));
        self.hold(setting)
    }

    /// Shares a limit's excess among the inputs that can still move, in proportion to their widths.
    fn project(&self, index: usize, amounts: &mut [f64]) {
        let excess = self.excess(index, amounts, 1e-12);
        let can_move =
            |term: &&Term| excess != 0.0 && amounts[term.input] != term.ends[usize::from(excess * term.factor < 0.0)];
        let free = Vec::from_iter(self.limits[index].1.iter().filter(can_move));
        let total: f64 =
            free.iter().map(|Term { factor, ends: [low, high], .. }| (factor * (high - low)).powi(2)).sum();
        for &Term { input, factor, ends: [low, high] } in free.into_iter().filter(|_| total > 0.0) {
            amounts[input] = (amounts[input] - excess * factor * (high - low).powi(2) / total).clamp(low, high);
        }
    }

    /// Lets one input take up what rounding has left of a limit's excess. An input at a bound is tried last.
    fn balance(&self, index: usize, setting: &mut [f64]) {
        let amounts = self.amounts(setting);
        let excess = self.excess(index, &amounts, 1e-10);
        for at_bound in [false, true].into_iter().filter(|_| excess != 0.0) {
            for term in self.limits[index].1.iter().filter(|term| at_bound == term.ends.contains(&amounts[term.input]))
            {
                let moved = self.dimensions[term.input].1.nearest_to(amounts[term.input] - excess / term.factor);
                let old = std::mem::replace(&mut setting[term.input], moved);
                if self.first_hold(index + 1, &self.amounts(setting), 1e-10) {
                    return;
                }
                setting[term.input] = old;
            }
        }
    }
}
