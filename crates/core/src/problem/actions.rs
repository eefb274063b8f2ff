//! A finite domain and the ways to measure it. Costs, uneven noise, noise levels and fidelities are
//! all properties of actions, so they combine.

use std::collections::HashMap;

use calibo_base::{Error, Result};
use ndarray::{Array2, ArrayView2, Axis, concatenate};

use super::ProblemFeature;
use crate::numeric::{Points, summary::max};

/// One way to measure one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Action {
    /// The point, as a row of the domain.
    pub point: usize,
    /// The variance of the measurement's noise.
    pub noise_variance: f64,
    /// The cost of the measurement, not counting travel.
    pub cost: f64,
}

impl Action {
    /// A measurement of `point`.
    pub fn new(point: usize, noise_variance: f64, cost: f64) -> Self {
        Self { point, noise_variance, cost }
    }
}

/// What a search is to find.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Goal {
    /// The largest value.
    Maximize,
    /// The smallest value.
    Minimize,
    /// The points above this value.
    Threshold(f64),
    /// The value nearest to this one.
    Target(f64),
}

impl Goal {
    /// Rules always maximise, so the objective is multiplied by this sign.
    pub fn sign(self) -> f64 {
        if self == Self::Minimize { -1.0 } else { 1.0 }
    }

    /// The threshold, if a level set is sought.
    pub fn threshold(self) -> Option<f64> {
        if let Self::Threshold(threshold) = self { Some(threshold) } else { None }
    }

    /// A measure of how far `value` is from what is sought. Lower is better.
    pub fn loss(self, value: f64) -> f64 {
        match self {
            Self::Maximize | Self::Minimize => -self.sign() * value,
            Self::Threshold(level) | Self::Target(level) => (value - level).abs(),
        }
    }
}

/// Points, and the actions on offer.
#[derive(Debug, Clone)]
pub struct Domain {
    points: Points,
    actions: Vec<Action>,
    goals: Vec<usize>,
    has_fidelities: bool,
    positions: Option<Array2<f64>>,
}

impl Domain {
    /// A domain with one point per row of `points`.
    pub fn new(points: Array2<f64>, actions: Vec<Action>) -> Result<Self> {
        if points.is_empty() || actions.is_empty() || !points.iter().all(|x| x.is_finite()) {
            return Err(Error::input("a domain needs at least one action, and points with finite inputs"));
        }
        let goals = (0..points.nrows()).collect();
        let domain = Self { points: Points::new(points), actions, goals, has_fidelities: false, positions: None };
        domain.check_actions().map(|()| domain)
    }

    fn check_actions(&self) -> Result<()> {
        for &Action { point, noise_variance, cost } in &self.actions {
            let fault = if point >= self.points.count() {
                "is not in the domain".to_owned()
            } else if !(cost > 0.0 && cost.is_finite()) {
                format!("costs {cost}, but a cost must be above zero")
            } else if !(0.0..f64::INFINITY).contains(&noise_variance) {
                format!("has the noise variance {noise_variance}, which must not be negative")
            } else {
                continue;
            };
            return Err(Error::input(format!("point {} {fault}", point.saturating_add(1))));
        }
        Ok(())
    }

    pub(super) fn change_actions(&mut self, change: impl Fn(usize, &mut Action)) -> Result<()> {
        self.actions.iter_mut().enumerate().for_each(|(index, action)| change(index, action));
        self.check_actions()
    }

    /// Adds a point with one action.
    pub(super) fn push(&mut self, x: ArrayView2<f64>, noise_variance: f64, cost: f64, is_goal: bool) {
        let point = self.points.count();
        self.points = Points::new(concatenate![Axis(0), self.points.rows(), x]);
        self.actions.push(Action { point, noise_variance, cost });
        self.goals.extend((is_goal && !self.has_fidelities).then_some(point));
    }

    pub(super) fn keep_goals(&mut self, is_kept: &[bool]) {
        self.goals.retain(|&point| is_kept[point]);
    }

    /// Offers every point at each pair of a noise variance and a cost.
    pub fn with_levels(points: Array2<f64>, levels: &[(f64, f64)]) -> Result<Self> {
        let at = |point| levels.iter().map(move |&(noise_variance, cost)| Action { point, noise_variance, cost });
        let actions = (0..points.nrows()).flat_map(at).collect();
        Self::new(points, actions)
    }

    /// Takes one input as the fidelity: only the points where it is largest count towards the goal.
    /// The kernel relates the fidelities through that input's lengthscale.
    pub fn with_fidelity(mut self, input: usize) -> Result<Self> {
        if input >= self.points.dim() {
            return Err(Error::input("the fidelity must be one of the inputs"));
        }
        let fidelities = self.points.column(input);
        let top = max(self.goals.iter().map(|&point| fidelities[point]));
        self.has_fidelities |= self.goals.iter().any(|&point| fidelities[point] != top);
        self.goals.retain(|&point| fidelities[point] == top);
        Ok(self)
    }

    /// Adds to each cost the distance from the previous point, with one row of `positions` per point.
    pub fn with_travel(mut self, positions: Array2<f64>) -> Result<Self> {
        if positions.nrows() != self.points.count() || !positions.iter().all(|x| x.is_finite()) {
            return Err(Error::input("travel needs one finite position per point"));
        }
        self.positions = Some(positions);
        Ok(self)
    }

    /// The points.
    pub fn points(&self) -> &Points {
        &self.points
    }

    /// The actions.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    pub(crate) fn action(&self, index: usize) -> Result<Action> {
        self.actions.get(index).copied().ok_or_else(|| Error::input(format!("the domain has no action {index}")))
    }

    /// The points that count towards the goal, in order.
    pub fn goals(&self) -> &[usize] {
        &self.goals
    }

    /// What `action` costs after a measurement at the point `previous`.
    pub fn cost(&self, action: Action, previous: Option<usize>) -> f64 {
        let travel = self.positions.as_ref().zip(previous).map_or(0.0, |(positions, previous)| {
            let legs = positions.row(previous).into_iter().zip(positions.row(action.point));
            legs.map(|(from, to)| (to - from) * (to - from)).sum::<f64>().sqrt()
        });
        action.cost + travel
    }

    /// Whether the actions differ in cost.
    pub fn has_costs(&self) -> bool {
        self.positions.is_some() || self.actions.iter().any(|action| action.cost != self.actions[0].cost)
    }

    pub(crate) fn has_fidelities(&self) -> bool {
        self.has_fidelities
    }

    /// Whether the point of this action counts towards the goal.
    pub(crate) fn counts(&self, action: usize) -> bool {
        self.goals.binary_search(&self.actions[action].point).is_ok()
    }

    /// What a rule must support to seek `goal` here.
    pub fn features(&self, goal: Goal) -> Vec<ProblemFeature> {
        self.features_among(goal, |_| true)
    }

    /// Like `features`, if only the actions for which `is_offered` is true can be taken.
    pub(crate) fn features_among(&self, goal: Goal, is_offered: impl Fn(usize) -> bool + Copy) -> Vec<ProblemFeature> {
        let mut noises = HashMap::new();
        let mut offered =
            self.actions.iter().enumerate().filter(|(index, _)| is_offered(*index)).map(|(_, action)| action);
        let first_noise = offered.clone().next().map(|action| action.noise_variance);
        let has_levels = offered.clone().any(|action| Some(action.noise_variance) != first_noise)
            && offered.any(|action| {
                let place: Vec<u64> = self.points.rows().row(action.point).iter().map(|x| x.to_bits()).collect();
                *noises.entry(place).or_insert(action.noise_variance) != action.noise_variance
            });
        let features = [
            (matches!(goal, Goal::Maximize | Goal::Minimize), ProblemFeature::Optimum),
            (matches!(goal, Goal::Target(_)), ProblemFeature::Target),
            (goal.threshold().is_some(), ProblemFeature::LevelSet),
            (self.has_costs(), ProblemFeature::Costs),
            (has_levels, ProblemFeature::NoiseLevels),
            (self.has_fidelities, ProblemFeature::Fidelities),
        ];
        features.into_iter().filter_map(|(is_present, feature)| is_present.then_some(feature)).collect()
    }
}
