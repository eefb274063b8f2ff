//! A finite domain and the ways to measure it. Costs, uneven noise, noise levels and fidelities are
//! all properties of actions, so they combine.

use std::{borrow::Cow, collections::HashMap, fmt};

use calibo_base::{Error, Result};
use ndarray::{Array2, Axis};

use crate::numeric::{Points, summary::max};

/// One way to measure one point.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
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
#[non_exhaustive]
pub enum Goal {
    /// The largest value.
    Maximize,
    /// The smallest value.
    Minimize,
    /// The points above this value.
    Threshold(f64),
}

impl Goal {
    /// Rules always maximise, so the objective is multiplied by this sign.
    #[doc(hidden)]
    pub fn sign(self) -> f64 {
        if self == Self::Minimize { -1.0 } else { 1.0 }
    }

    #[doc(hidden)]
    pub fn threshold(self) -> Option<f64> {
        if let Self::Threshold(threshold) = self { Some(threshold) } else { None }
    }
}

/// A property of a problem that only some rules support.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemFeature {
    /// The goal is the best point.
    Optimum,
    /// The goal is a classification against a threshold.
    LevelSet,
    /// Actions differ in cost. A rule that lacks this feature still runs, and ignores the costs.
    Costs,
    /// A point can be measured at several noise levels.
    NoiseLevels,
    /// Some points are lower-fidelity approximations, and don't count towards the goal.
    Fidelities,
}

impl fmt::Display for ProblemFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Optimum => "optimisation",
            Self::LevelSet => "level sets",
            Self::Costs => "costs",
            Self::NoiseLevels => "a choice of noise level",
            Self::Fidelities => "several fidelities",
        })
    }
}

/// Points, and the actions on offer.
#[derive(Debug, Clone)]
pub struct Domain {
    points: Points,
    actions: Vec<Action>,
    goals: Vec<usize>,
    positions: Option<Array2<f64>>,
}

impl Domain {
    /// A domain with one point per row of `points`.
    pub fn new(points: Array2<f64>, actions: Vec<Action>) -> Result<Self> {
        if points.is_empty() || actions.is_empty() || !points.iter().all(|x| x.is_finite()) {
            return Err(Error::input("a domain needs at least one action, and points with finite inputs"));
        }
        for &Action { point, noise_variance, cost } in &actions {
            let fault = if point >= points.nrows() {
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
        Ok(Self { goals: (0..points.nrows()).collect(), points: Points::new(points), actions, positions: None })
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
        let top = max(fidelities.iter().copied());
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

    pub(crate) fn has_costs(&self) -> bool {
        self.positions.is_some() || self.actions.iter().any(|action| action.cost != self.actions[0].cost)
    }

    /// The point of each action.
    pub(crate) fn action_points(&self) -> Cow<'_, Points> {
        let rows: Vec<usize> = self.actions.iter().map(|action| action.point).collect();
        match rows.iter().copied().eq(0..self.points.count()) {
            true => Cow::Borrowed(&self.points),
            false => Cow::Owned(Points::new(self.points.rows().select(Axis(0), &rows))),
        }
    }

    /// The earlier name of [`Self::features`].
    #[deprecated(note = "it is called `features` now")]
    pub fn twists(&self, goal: Goal) -> Vec<ProblemFeature> {
        self.features(goal)
    }

    /// What a rule must support to seek `goal` here.
    pub fn features(&self, goal: Goal) -> Vec<ProblemFeature> {
        let mut noises = HashMap::new();
        let differs_in_noise =
            self.actions.iter().any(|action| action.noise_variance != self.actions[0].noise_variance);
        let has_levels = differs_in_noise
            && self.actions.iter().any(|action| {
                let place: Vec<u64> = self.points.rows().row(action.point).iter().map(|x| x.to_bits()).collect();
                *noises.entry(place).or_insert(action.noise_variance) != action.noise_variance
            });
        let features = [
            (goal.threshold().is_none(), ProblemFeature::Optimum),
            (goal.threshold().is_some(), ProblemFeature::LevelSet),
            (self.has_costs(), ProblemFeature::Costs),
            (has_levels, ProblemFeature::NoiseLevels),
            (self.goals.len() < self.points.count(), ProblemFeature::Fidelities),
        ];
        features.into_iter().filter_map(|(is_present, feature)| is_present.then_some(feature)).collect()
    }
}
