//! How an optimiser chooses its next experiments.

use std::{collections::HashSet, sync::Arc};

use calibo_base::Result;
use ndarray::{Array2, ArrayView1, ArrayView2};
use rand::seq::SliceRandom;

use super::{
    Method, Optimizer,
    ascent::ascend,
    choice::best_available,
    design::space_filling,
    hypervolume::front,
    scoring::{Chance, Gain, Risks, Scorer, safety_bar},
};
use crate::{
    acquisition::{
        Acquisition, UpperConfidenceBound,
        planning::{Rule, Straddle},
    },
    numeric::{Points, Seed},
    problem::{Goal, Point, Setting},
};

/// Candidates are scored this many at a time, which bounds the memory.
pub(super) const CHUNK: usize = 1 << 15;
/// The most candidates, and the most earlier experiments, that a first batch is spread among.
const MAX_SPREAD: usize = 2000;
/// The most pending experiments that picks keep away from.
const MAX_AWAITED: usize = 1000;
/// How many candidates are scored before a search of ranges.
const SCORED: usize = 600;
/// How many of the best candidates a search of ranges starts from. It also starts from the best result.
const STARTS: usize = 4;
/// Two picks of a batch differ in some input by this many of its SDs, which is 3% of a range. A model that is sure of
/// itself would spend a whole batch on one spot.
const APART: f64 = 0.1;
/// The size of a search's first moves, as a share of each range.
const FIRST_RADIUS: f64 = 0.1;

/// Settings of the inputs, as the model sees them.
#[derive(Default)]
pub(super) struct Places {
    /// The first input of each. Nearly every setting differs there already, and so needs no key.
    firsts: HashSet<u64>,
    keys: HashSet<Vec<u64>>,
    /// The earlier picks of this batch, whose surroundings count too.
    batch: Array2<f64>,
}

impl Places {
    fn of(x: ArrayView2<f64>) -> Self {
        Self {
            firsts: x.column(0).iter().map(|x| x.to_bits()).collect(),
            keys: x.outer_iter().map(Self::key).collect(),
            batch: Array2::default((0, 0)),
        }
    }

    fn key(x: ArrayView1<f64>) -> Vec<u64> {
        x.iter().map(|x| x.to_bits()).collect()
    }

    pub fn has(&self, x: ArrayView1<f64>) -> bool {
        self.firsts.contains(&x[0].to_bits()) && self.keys.contains(&Self::key(x))
    }

    pub fn is_clear_of(&self, x: ArrayView1<f64>) -> bool {
        let is_near = |pick: ArrayView1<f64>| pick.iter().zip(x).all(|(a, b)| (a - b).abs() < APART);
        !(self.has(x) || self.batch.outer_iter().any(is_near))
    }
}

impl Optimizer {
    /// Proposes up to `count` experiments, which are then pending. There are fewer once no candidate is left.
    pub fn ask(&mut self, count: usize) -> Result<Vec<Point>> {
        self.check()?;
        Ok(self.propose(count)?.into_iter().map(|index| self.space.point(index)).collect())
    }

    /// `ask`, by index and without its checks.
    pub(super) fn propose(&mut self, count: usize) -> Result<Vec<usize>> {
        if self.is_starting() {
            let mut spread = self.spread(count)?.into_iter();
            return self.batch(count, |_| Ok(spread.next()));
        }
        match self.method.clone() {
            Method::Rule(rule) => {
                let risks = self.risks()?;
                self.batch(count, |optimizer| optimizer.pick_by_rule(&*rule, &risks))
            }
            Method::Acquisition(_, acquisition) => {
                let mut scorer = self.scorer(acquisition)?;
                match scorer.level {
                    _ if !self.method.is_improvement() => {}
                    _ if self.objectives > 1 => scorer.gain = Gain::Hypervolume,
                    Some(target) => scorer.gain = Gain::Target(target),
                    None => {}
                }
                let (mut expected, earlier) = (0, self.history.pending().len());
                self.batch(count, |optimizer| {
                    let pending = optimizer.history.pending();
                    let awaited = &pending[expected..pending.len().min(expected + MAX_AWAITED)];
                    expected = pending.len();
                    if !awaited.is_empty() {
                        scorer.expect(optimizer.space.encode_candidates(awaited).view())?;
                    }
                    let barred =
                        Places { batch: optimizer.space.encode_candidates(&pending[earlier..]), ..optimizer.barred() };
                    let point = match optimizer.zoomed(&scorer, &barred)? {
                        None => optimizer.choose(&scorer, &optimizer.scored_among(&barred), &barred, true)?,
                        near_the_best => near_the_best,
                    };
                    point.map(|point| optimizer.locate(&point)).transpose()
                })
            }
        }
    }

    /// Makes up to `count` picks, each of which is pending by the time of the next.
    fn batch(&mut self, count: usize, mut pick: impl FnMut(&mut Self) -> Result<Option<usize>>) -> Result<Vec<usize>> {
        let mut picks = Vec::new();
        while picks.len() < count
            && let Some(index) = pick(self)?
        {
            self.history.begin(index);
            picks.push(index);
        }
        Ok(picks)
    }

    /// The experiment with the best predicted mean of the first objective, whether or not it has been measured, among
    /// those that are likely to work and to meet the requirements. There is none for a threshold, or before a fit.
    pub fn recommend(&self) -> Result<Option<Point>> {
        if self.goal().threshold().is_some() || !self.history.has_results(0) || !self.can_fit() {
            return Ok(None);
        }
        let scorer = self.scorer(match self.goal() {
            Goal::Target(_) => Arc::new(Straddle { width: 0.0 }),
            _ => Arc::new(UpperConfidenceBound { beta: 0.0, sd: None }),
        })?;
        let failed: HashSet<usize> = self.history.failed().collect();
        let goals =
            (0..self.domain().actions().len()).filter(|index| self.domain().counts(*index) && !failed.contains(index));
        self.choose(&scorer, &Vec::from_iter(goals), &Places::default(), false)
    }

    /// How many candidates could be proposed next. Within ranges, the settings between them could be too.
    pub fn open_candidates(&self) -> usize {
        self.open_among(&self.barred()).len()
    }

    /// No pick repeats a failed or a pending experiment. A listed candidate may repeat a measurement, since the user
    /// listed it, but a setting that the optimiser makes up may not.
    fn barred(&self) -> Places {
        let measured = self.history.measured().filter(|_| self.space.is_open());
        let taken = self.history.pending().iter().copied().chain(measured).filter(|_| !self.repeats);
        let given_up = self.history.given_up().filter(|_| self.space.is_open());
        let x = self.space.encode_candidates(&Vec::from_iter(taken.chain(self.history.failed()).chain(given_up)));
        Places::of(x.view())
    }

    fn open_among(&self, barred: &Places) -> Vec<usize> {
        let x = self.domain().points().rows();
        let available = self.available();
        let is_open = |&index: &usize| available[index] && !barred.has(x.row(self.domain().actions()[index].point));
        (0..available.len()).filter(is_open).collect()
    }

    /// The candidates that are scored for a pick. Within ranges they only give the search its starts, so some will do.
    fn scored_among(&self, barred: &Places) -> Vec<usize> {
        let mut open = self.open_among(barred);
        if self.space.searched_region().is_some() {
            return open.partial_shuffle(&mut self.stream("scored").rng(), SCORED).0.to_vec();
        }
        open
    }

    /// A stream that is new at every pick, and the same for an optimiser that is told the same history afresh.
    pub(super) fn stream(&self, purpose: &str) -> Seed {
        self.seed.child(purpose).child(self.history.taken().count())
    }

    /// Up to `count` candidates that fill the space between the experiments so far.
    fn spread(&self, count: usize) -> Result<Vec<usize>> {
        let mut open = self.open_among(&self.barred());
        open.shuffle(&mut self.stream("start").rng());
        open.truncate(MAX_SPREAD.max(count));
        let taken: Vec<usize> = self.history.taken().take(MAX_SPREAD).collect();
        let [candidates, taken] = [&open, &taken].map(|indices| self.space.encode_candidates(indices));
        let typical = self.space.typical_settings(self.seed)?;
        let typical = typical.as_ref().unwrap_or(&candidates);
        Ok(space_filling(candidates.view(), typical.view(), taken.view(), count)
            .into_iter()
            .map(|row| open[row])
            .collect())
    }

    /// Fits every model.
    pub(super) fn scorer(&self, acquisition: Arc<dyn Acquisition>) -> Result<Scorer> {
        let objectives = (0..self.objectives).map(|outcome| self.fit(outcome)).collect::<Result<Vec<_>>>()?;
        let level = match self.goal() {
            Goal::Threshold(level) | Goal::Target(level) => Some(objectives[0].units.apply(level)),
            Goal::Maximize | Goal::Minimize => None,
        };
        let on_scale = |(_, values): (usize, Vec<f64>)| {
            let fitted = values.into_iter().zip(&self.outcomes).zip(&objectives);
            fitted.map(|((value, outcome), fit)| fit.units.apply(outcome.modelled(value))).collect()
        };
        let is_believed = |(index, values): &(usize, Vec<f64>)| {
            let mut fitted = values.iter().zip(&self.outcomes).zip(&objectives);
            !fitted.any(|((&value, outcome), fit)| {
                fit.outliers.contains(&(*index, fit.units.sign() * outcome.modelled(value)))
            })
        };
        let believed = Vec::from_iter(self.eligible().into_iter().filter(is_believed));
        let candidates = Vec::from_iter(believed.iter().map(|(index, _)| *index));
        let achieved: Vec<Vec<f64>> = believed.into_iter().map(on_scale).collect();
        let distance = |&value: &f64| {
            level.filter(|_| self.goal().threshold().is_none()).map_or(value, |target: f64| (value - target).abs())
        };
        let losses = Vec::from_iter(achieved.iter().map(|values| values.iter().map(distance).collect()));
        let leaders = front(&losses).into_iter().take(STARTS).map(|place| candidates[place]).collect();
        let believes_guesses = self.adapts(0) && level.is_none() && !achieved.is_empty();
        Ok(Scorer {
            gain: Gain::Acquisition(acquisition),
            level,
            objectives,
            achieved,
            leaders,
            believes_guesses,
            risks: self.risks()?.into(),
        })
    }

    fn risks(&self) -> Result<Risks> {
        let mut risks = Risks { requirements: Vec::new(), success: None };
        for (index, outcome) in self.outcomes.iter().enumerate() {
            if outcome.is_required() && self.history.has_results(index) {
                let bounds = outcome.bounds.map(|bound| outcome.modelled(bound));
                risks.requirements.push(Chance { fit: self.requirement_fit(index)?, bounds });
            }
        }
        // Least-squares classification (Rasmussen and Williams 2006, §6.5): a success counts as 1, and a failure as −1.
        let labels = Vec::from_iter(
            self.history.successes().map(|(index, has_worked)| (index, if has_worked { 1.0 } else { -1.0 })),
        );
        if labels.iter().any(|(_, label)| *label != labels[0].1) {
            let fit = self.gp_fit(&labels, &self.failures)?;
            risks.success = Some(Chance { fit, bounds: [0.0, f64::INFINITY] });
        }
        Ok(risks)
    }

    /// The best of the `open` candidates, or a better setting near one of the best.
    fn choose(&self, scorer: &Scorer, open: &[usize], barred: &Places, weighs_costs: bool) -> Result<Option<Point>> {
        // Every call gets the same random numbers, so that Thompson sampling sees one function throughout.
        let draws = self.stream("acquisition");
        let step = self.history.taken().count() + 1;
        let [mut scores, mut ln_chances] = [(); 2].map(|()| Vec::with_capacity(open.len()));
        for chunk in open.chunks(CHUNK) {
            let [more, chances] =
                scorer.scores(&Points::new(self.space.encode_candidates(chunk)), step, &mut draws.rng())?;
            scores.extend(more);
            ln_chances.extend(chances);
        }
        if weighs_costs && self.domain().has_costs() && scorer.scores_log_gains() {
            let actions = self.domain().actions();
            let last = self.history.pending().last().copied().or_else(|| self.history.measured().last());
            let last = last.map(|index| actions[index].point);
            let costs = open.iter().map(|&index| self.domain().cost(actions[index], last));
            scores.iter_mut().zip(costs).for_each(|(score, cost)| *score -= libm::log(cost));
        }
        let bar = safety_bar(&ln_chances);
        let mut is_safe: Vec<bool> = ln_chances.into_iter().map(|ln_chance| ln_chance >= bar).collect();
        let mut ties = self.stream("ties").rng();
        let mut leaders = Vec::new();
        for _ in 0..if self.space.searched_region().is_some() { STARTS } else { 1 } {
            let Some(leader) = best_available(&scores, &is_safe, &mut ties)? else { break };
            is_safe[leader] = false;
            leaders.push(open[leader]);
        }
        let listed = leaders.first().map(|&index| self.space.point(index));
        if self.space.searched_region().is_none() {
            return Ok(listed);
        }
        leaders.extend(&scorer.leaders);
        let starts = leaders.into_iter().filter_map(|index| Some((self.space.setting(index)?, FIRST_RADIUS))).collect();
        Ok(self.climb(scorer, starts, bar, &|x| barred.is_clear_of(x))?.or(listed))
    }

    /// The best setting near `starts`, among those that are allowed and whose ln chance is at least `bar`.
    pub(super) fn climb(
        &self,
        scorer: &Scorer,
        starts: Vec<(Setting, f64)>,
        bar: f64,
        is_allowed: &dyn Fn(ArrayView1<f64>) -> bool,
    ) -> Result<Option<Point>> {
        let Some(region) = self.space.searched_region() else { return Ok(None) };
        let (draws, step) = (self.stream("acquisition"), self.history.taken().count() + 1);
        let score = |settings: &[&Setting]| {
            let points = Points::new(self.space.encode_rows(&region.table(settings)?)?);
            let [mut scores, ln_chances] = scorer.scores(&points, step, &mut draws.rng())?;
            for ((score, ln_chance), x) in scores.iter_mut().zip(ln_chances).zip(points.rows().outer_iter()) {
                if score.is_nan() || ln_chance < bar || !is_allowed(x) {
                    *score = f64::NEG_INFINITY;
                }
            }
            Ok(scores)
        };
        let found = ascend(region, starts, &mut self.stream("ascent").rng(), score)?;
        found.map(|setting| self.space.point_at(setting)).transpose()
    }

    fn pick_by_rule(&mut self, rule: &dyn Rule, risks: &Risks) -> Result<Option<usize>> {
        let (offered, pending, seed) = (self.offered(risks)?, self.history.pending().to_vec(), self.stream("rule"));
        let is_fitted = self.given_prior(0).is_none();
        let planner = self.planner()?;
        // A planner that is built anew after each result would otherwise draw the same numbers at every step.
        if is_fitted {
            planner.reseed(seed);
        }
        // A prior that is fitted to a few results can settle every point too soon, so then no rule may stop.
        planner.pick(rule, &pending, &offered, rule.goes_on() || is_fitted)
    }

    /// Whether each candidate is open, and safe enough for a rule to pick.
    fn offered(&self, risks: &Risks) -> Result<Vec<bool>> {
        let open = self.open_among(&self.barred());
        let mut ln_chances = vec![0.0; open.len()];
        if !open.is_empty() && (risks.success.is_some() || !risks.requirements.is_empty()) {
            [_, ln_chances] = risks.ln_chances(&Points::new(self.space.encode_candidates(&open)))?;
        }
        let bar = safety_bar(&ln_chances);
        let mut offered = vec![false; self.domain().actions().len()];
        open.into_iter().zip(ln_chances).for_each(|(index, ln_chance)| offered[index] = ln_chance >= bar);
        Ok(offered)
    }
}
