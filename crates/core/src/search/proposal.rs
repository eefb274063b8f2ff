//! How an optimiser chooses its next experiments.

use std::{collections::HashSet, sync::Arc};

use calibo_base::Result;
use ndarray::ArrayView1;
use rand::seq::SliceRandom;

use super::{
    Method, Optimizer,
    ascent::ascend,
    choice::best_available,
    design::space_filling,
    fit::{Fit, Model, observations},
    outcome::thinned,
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
/// How many of the best candidates a search of ranges starts from. It also starts from the best result.
const STARTS: usize = 4;

/// Settings of the inputs, as the model sees them.
#[derive(Default)]
struct Places(HashSet<Vec<u64>>);

impl Places {
    fn key(x: ArrayView1<f64>) -> Vec<u64> {
        x.iter().map(|x| x.to_bits()).collect()
    }

    fn has(&self, x: ArrayView1<f64>) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::key(x))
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
            let mut spread = self.spread(count).into_iter();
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
                let mut expected = 0;
                self.batch(count, |optimizer| {
                    let pending = optimizer.history.pending();
                    let awaited = &pending[expected..pending.len().min(expected + MAX_AWAITED)];
                    expected = pending.len();
                    if !awaited.is_empty() {
                        scorer.expect(optimizer.space.encode_candidates(awaited).view())?;
                    }
                    let barred = optimizer.barred();
                    let point = optimizer.choose(&scorer, &optimizer.open_among(&barred), &barred, true)?;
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
        let x = self.space.encode_candidates(&Vec::from_iter(taken.chain(self.history.failed())));
        Places(x.outer_iter().map(Places::key).collect())
    }

    fn open_among(&self, barred: &Places) -> Vec<usize> {
        let x = self.domain().points().rows();
        let available = self.available();
        let is_open = |&index: &usize| available[index] && !barred.has(x.row(self.domain().actions()[index].point));
        (0..available.len()).filter(is_open).collect()
    }

    /// A stream that is new at every pick, and the same for an optimiser that is told the same history afresh.
    fn stream(&self, purpose: &str) -> Seed {
        self.seed.child(purpose).child(self.history.taken().count())
    }

    /// Up to `count` candidates that fill the space between the experiments so far.
    fn spread(&self, count: usize) -> Vec<usize> {
        let mut open = self.open_among(&self.barred());
        open.shuffle(&mut self.stream("start").rng());
        open.truncate(MAX_SPREAD.max(count));
        let taken: Vec<usize> = self.history.taken().take(MAX_SPREAD).collect();
        let [candidates, taken] = [&open, &taken].map(|indices| self.space.encode_candidates(indices));
        space_filling(candidates.view(), taken.view(), count).into_iter().map(|row| open[row]).collect()
    }

    /// Fits every model.
    fn scorer(&self, acquisition: Arc<dyn Acquisition>) -> Result<Scorer> {
        let objectives = (0..self.objectives).map(|outcome| self.fit(outcome)).collect::<Result<Vec<_>>>()?;
        let level = match self.goal() {
            Goal::Threshold(level) | Goal::Target(level) => Some(objectives[0].units.apply(level)),
            Goal::Maximize | Goal::Minimize => None,
        };
        let on_scale = |(_, values): (usize, Vec<f64>)| {
            let fitted = values.into_iter().zip(&self.outcomes).zip(&objectives);
            fitted.map(|((value, outcome), fit)| fit.units.apply(outcome.modelled(value))).collect()
        };
        let achieved = self.eligible().into_iter().map(on_scale).collect();
        Ok(Scorer { gain: Gain::Acquisition(acquisition), level, objectives, achieved, risks: self.risks()? })
    }

    fn risks(&self) -> Result<Risks> {
        let mut risks = Risks { requirements: Vec::new(), success: None };
        for (index, outcome) in self.outcomes.iter().enumerate() {
            if outcome.is_required() && self.history.has_results(index) {
                let bounds = outcome.bounds.map(|bound| outcome.modelled(bound));
                risks.requirements.push(Chance { fit: self.plain_fit(&self.fitted_results(index))?, bounds });
            }
        }
        // Least-squares classification (Rasmussen and Williams 2006, §6.5): a success counts as 1, and a failure as −1.
        if self.history.failed().next().is_some() && self.history.measured().next().is_some() {
            let failures = self.history.failed().map(|index| (index, -1.0));
            let labels = self.history.measured().map(|index| (index, 1.0)).chain(failures).collect();
            let fit = self.plain_fit(&thinned(labels, Goal::Minimize, self.seed))?;
            risks.success = Some(Chance { fit, bounds: [0.0, f64::INFINITY] });
        }
        Ok(risks)
    }

    /// The GP's fit to some results, without the known noise, which belongs to the first objective.
    fn plain_fit(&self, results: &[(usize, f64)]) -> Result<Fit> {
        let (data, units) = observations(&self.space, results, Goal::Minimize, true, false)?;
        Fit::new(Model::Gp(self.gp.hyperparameters(&data)?), data, units)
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
        let Some(region) = self.space.searched_region() else { return Ok(listed) };
        leaders.extend(self.best().iter().take(STARTS).filter_map(|(point, _)| point.index()));
        let score = |settings: &[Setting]| {
            let points = Points::new(self.space.encode_rows(&region.table(settings)?)?);
            let [mut scores, ln_chances] = scorer.scores(&points, step, &mut draws.rng())?;
            for ((score, ln_chance), x) in scores.iter_mut().zip(ln_chances).zip(points.rows().outer_iter()) {
                if score.is_nan() || ln_chance < bar || barred.has(x) {
                    *score = f64::NEG_INFINITY;
                }
            }
            Ok(scores)
        };
        let starts = leaders.into_iter().filter_map(|index| self.space.setting(index)).collect();
        let found = ascend(region, starts, &mut self.stream("ascent").rng(), score)?;
        Ok(found.map(|setting| self.space.point_at(setting)).transpose()?.or(listed))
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
