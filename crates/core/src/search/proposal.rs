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
    outcome::Outcome,
    scoring::{Chance, Gain, Risks, Scorer, safety_bar},
};
use crate::{
    acquisition::{ExpectedImprovement, UpperConfidenceBound, planning::Rule},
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
    /// `ask`, by index and without its checks.
    pub(super) fn propose(&mut self, count: usize) -> Result<Vec<usize>> {
        if self.is_starting() {
            return Ok(self.fill_space(count));
        }
        let gain = match self.method.clone() {
            Some(Method::Rule(rule)) => return self.propose_by_rule(&*rule, count),
            Some(Method::Acquisition(_, acquisition)) => Some(Gain::Acquisition(acquisition)),
            None => None,
        };
        let mut scorer = self.scorer(gain)?;
        let mut awaited: Vec<usize> = self.pending.iter().copied().take(MAX_AWAITED).collect();
        let mut picks = Vec::new();
        while picks.len() < count {
            if !awaited.is_empty() {
                scorer.expect(self.space.encode_candidates(&awaited).view())?;
            }
            let barred = self.barred();
            let Some(point) = self.choose(&scorer, &self.open_among(&barred), &barred, true)? else { break };
            let pick = self.locate(&point)?;
            self.mark_pending(pick);
            picks.push(pick);
            awaited = vec![pick];
        }
        Ok(picks)
    }

    /// The experiment with the best predicted mean of the first objective, whether or not it has been measured, among
    /// those that are likely to work and to meet the requirements. There is none for a threshold, or before a fit.
    pub fn recommend(&self) -> Result<Option<Point>> {
        if self.goal().threshold().is_some() || self.outcomes[0].results.is_empty() || !self.can_fit() {
            return Ok(None);
        }
        let mut scorer = self.scorer(None)?;
        scorer.gain = match scorer.gain {
            Gain::Target(level) => Gain::Straddle { level, width: 0.0 },
            _ => Gain::Acquisition(Arc::new(UpperConfidenceBound { beta: 0.0, sd: None })),
        };
        let goals =
            (0..self.available.len()).filter(|&index| self.domain().counts(index) && !self.failed.contains(&index));
        self.choose(&scorer, &Vec::from_iter(goals), &Places::default(), false)
    }

    /// How many candidates could be proposed next. Within ranges, the settings between them could be too.
    pub fn open_candidates(&self) -> usize {
        self.open_among(&self.barred()).len()
    }

    /// No pick repeats a failed or a pending experiment. A listed candidate may repeat a measurement, since the user
    /// listed it, but a setting that the optimiser makes up may not.
    fn barred(&self) -> Places {
        let measured = self.measured.iter().filter(|_| self.space.is_open());
        let taken = self.pending.iter().chain(measured).filter(|_| !self.repeats).chain(&self.failed);
        let x = self.space.encode_candidates(&Vec::from_iter(taken.copied()));
        Places(x.outer_iter().map(Places::key).collect())
    }

    fn open_among(&self, barred: &Places) -> Vec<usize> {
        let x = self.domain().points().rows();
        let is_open =
            |&index: &usize| self.available[index] && !barred.has(x.row(self.domain().actions()[index].point));
        (0..self.available.len()).filter(is_open).collect()
    }

    /// A stream that is new at every pick, and the same for an optimiser that is told the same history afresh.
    fn stream(&self, purpose: &str) -> Seed {
        self.seed.child(purpose).child(self.measured.len() + self.pending.len() + self.failed.len())
    }

    fn fill_space(&mut self, count: usize) -> Vec<usize> {
        let mut open = self.open_among(&self.barred());
        open.shuffle(&mut self.stream("start").rng());
        open.truncate(MAX_SPREAD.max(count));
        let taken: Vec<usize> =
            self.measured.iter().chain(&self.pending).chain(&self.failed).copied().take(MAX_SPREAD).collect();
        let [candidates, taken] = [&open, &taken].map(|indices| self.space.encode_candidates(indices));
        let picks: Vec<usize> =
            space_filling(candidates.view(), taken.view(), count).into_iter().map(|row| open[row]).collect();
        picks.iter().for_each(|&pick| self.mark_pending(pick));
        picks
    }

    /// Fits every model. Without a `gain`, the goal decides.
    fn scorer(&self, gain: Option<Gain>) -> Result<Scorer> {
        let objectives = (0..self.objectives).map(|outcome| self.fit(outcome)).collect::<Result<Vec<_>>>()?;
        let units = objectives[0].units;
        let gain = gain.unwrap_or_else(|| match self.goal() {
            _ if self.objectives > 1 => Gain::Hypervolume,
            Goal::Threshold(threshold) => Gain::Straddle { level: units.apply(threshold), width: 1.96 },
            Goal::Target(target) => Gain::Target(units.apply(target)),
            _ => Gain::Acquisition(Arc::new(ExpectedImprovement::default())),
        });
        let on_scale = |(_, values): (usize, Vec<f64>)| {
            let fitted = values.into_iter().zip(&self.outcomes).zip(&objectives);
            fitted.map(|((value, outcome), fit)| fit.units.apply(outcome.modelled(value))).collect()
        };
        let achieved = self.eligible().into_iter().map(on_scale).collect();
        Ok(Scorer { gain, objectives, achieved, risks: self.risks()? })
    }

    fn risks(&self) -> Result<Risks> {
        let mut risks = Risks { requirements: Vec::new(), success: None };
        for outcome in self.outcomes.iter().filter(|outcome| outcome.is_required() && !outcome.results.is_empty()) {
            let bounds = outcome.bounds.map(|bound| outcome.modelled(bound));
            risks.requirements.push(Chance { fit: self.plain_fit(outcome)?, bounds });
        }
        // Least-squares classification (Rasmussen and Williams 2006, §6.5): a success counts as 1, and a failure as −1.
        if !self.failed.is_empty() && !self.measured.is_empty() {
            let mut success = Outcome::named("success");
            success.results.extend(self.measured.iter().map(|&index| (index, 1.0)));
            success.results.extend(self.failed.iter().map(|&index| (index, -1.0)));
            risks.success = Some(Chance { fit: self.plain_fit(&success)?, bounds: [0.0, f64::INFINITY] });
        }
        Ok(risks)
    }

    /// The GP's fit to an outcome, without the known noise, which belongs to the first objective.
    fn plain_fit(&self, outcome: &Outcome) -> Result<Fit> {
        let (data, units) = observations(&self.space, &outcome.fitted_results(self.seed), Goal::Minimize, true, false)?;
        Fit::new(Model::Gp(self.gp.hyperparameters(&data)?), data, units)
    }

    /// The best of the `open` candidates, or a better setting near one of the best.
    fn choose(&self, scorer: &Scorer, open: &[usize], barred: &Places, weighs_costs: bool) -> Result<Option<Point>> {
        // Every call gets the same random numbers, so that Thompson sampling sees one function throughout.
        let draws = self.stream("acquisition");
        let [mut scores, mut ln_chances] = [(); 2].map(|()| Vec::with_capacity(open.len()));
        for chunk in open.chunks(CHUNK) {
            let [more, chances] = scorer.scores(&Points::new(self.space.encode_candidates(chunk)), &mut draws.rng())?;
            scores.extend(more);
            ln_chances.extend(chances);
        }
        if weighs_costs && self.domain().has_costs() && scorer.scores_log_gains() {
            let actions = self.domain().actions();
            let last = self.pending.last().or(self.measured.last()).map(|&index| actions[index].point);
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
            let [mut scores, ln_chances] = scorer.scores(&points, &mut draws.rng())?;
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

    fn propose_by_rule(&mut self, rule: &dyn Rule, count: usize) -> Result<Vec<usize>> {
        if self.search.is_none()
            && let (Model::Gp(prior), _, units) = self.modelled(0)?
        {
            self.search = Some(self.replayed(units.undo_prior(prior))?);
        }
        let risks = self.risks()?;
        // A prior that is fitted to a few results can settle every point too soon, so then no rule may stop.
        let goes_on = rule.goes_on() || !self.is_prior_given;
        let mut picks = Vec::new();
        while picks.len() < count {
            let offered = self.offered(&risks)?;
            let Some(search) = &mut self.search else { break };
            for &index in &self.pending {
                if !search.is_pending(index) {
                    search.begin(rule, index)?;
                }
            }
            search.available = offered;
            let Some(pick) = search.propose(rule, goes_on)? else { break };
            self.mark_pending(pick);
            picks.push(pick);
        }
        Ok(picks)
    }

    /// Whether each candidate is open, and safe enough for a rule to pick.
    fn offered(&self, risks: &Risks) -> Result<Vec<bool>> {
        let open = self.open_among(&self.barred());
        let mut ln_chances = vec![0.0; open.len()];
        if !open.is_empty() && (risks.success.is_some() || !risks.requirements.is_empty()) {
            [_, ln_chances] = risks.ln_chances(&Points::new(self.space.encode_candidates(&open)))?;
        }
        let bar = safety_bar(&ln_chances);
        let mut offered = vec![false; self.available.len()];
        open.into_iter().zip(ln_chances).for_each(|(index, ln_chance)| offered[index] = ln_chance >= bar);
        Ok(offered)
    }
}
