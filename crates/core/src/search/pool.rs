//! Algorithm 1 of Foldager et al. (2023): Bayesian optimisation over a fixed pool.

use calibo_base::{Error, Result};
use rand::seq::index;

use super::{Record, Trace, choice::best_available};
use crate::{
    acquisition::{Acquisition, AcquisitionContext},
    calibration::{Levels, Score},
    numeric::{Points, Seed, summary::min},
    problem::Split,
    surrogate::{FitSeeds, Surrogate},
};

/// The pool rows that are observed before the first fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// This many random rows. They depend only on the seed, so every surrogate and acquisition gets the same ones.
    Random(usize),
    /// This many rows from the top of the pool.
    First(usize),
}

/// A whole optimiser that searches a pool, and has no model for calibo to score.
pub trait PoolOptimiser: Send + Sync {
    /// Begins a run on the rows of `pool`.
    fn start(&self, pool: &Points, seed: Seed) -> Result<()>;

    /// Takes the value of a starting row or of a pick. Lower is better.
    fn tell(&self, row: usize, value: f64) -> Result<()>;

    /// The next row, which must be one that is `available`.
    fn ask(&self, pool: &Points, available: &[bool]) -> Result<usize>;
}

/// The settings of a run. The defaults are the paper's sizes.
#[derive(Debug, Clone, PartialEq)]
pub struct PoolSearch {
    /// What is observed first.
    pub start: Start,
    /// How many picks follow.
    pub steps: usize,
    /// Whether the fit before the first pick is recorded too.
    pub record_start: bool,
    /// The levels of the calibration curve.
    pub levels: Levels,
    /// The steps whose records keep the predictions for the test set. Step 0 is the fit before the first pick.
    pub keep_predictions: Vec<usize>,
}

impl Default for PoolSearch {
    fn default() -> Self {
        Self {
            start: Start::Random(10),
            steps: 100,
            record_start: true,
            levels: Levels::default(),
            keep_predictions: Vec::new(),
        }
    }
}

impl PoolSearch {
    /// Minimises the pool's objective, fitting from scratch and scoring on the test set at every step.
    pub fn run(
        &self,
        split: &Split,
        surrogate: &dyn Surrogate,
        acquisition: &dyn Acquisition,
        seed: Seed,
    ) -> Result<Trace> {
        let Split { pool, test } = split;
        let mut observed = self.starting_rows(pool.count(), seed)?;
        surrogate.check_size(observed.len() + self.steps)?;
        let mut available = vec![true; pool.count()];
        observed.iter().for_each(|&row| available[row] = false);
        let optimum = min(pool.y().iter().copied());
        let mut draws = seed.child("acquisition").rng();
        let mut ties = seed.child("ties").rng();
        let mut records = Vec::with_capacity(self.steps + 1);
        let mut pick = None;
        let mut expected = None;
        for step in 0..=self.steps {
            let data = pool.select(&observed);
            let posterior = surrogate.fit(&data, FitSeeds::new(seed, step))?;
            let best = min(data.y().iter().copied());
            if step > 0 || self.record_start {
                let score = Score::of_model(&*posterior, test, &self.levels)?;
                let is_kept = self.keep_predictions.contains(&step);
                let prediction = is_kept.then(|| posterior.predict(test.x())).transpose()?;
                records.push(Record { pick, regret: best - optimum, score, expected, prediction });
            }
            if step < self.steps {
                let context = AcquisitionContext {
                    step: step + 1,
                    available: Some(&available),
                    history: Some(&data),
                    ..AcquisitionContext::new(&*posterior, surrogate.conventions(), pool.x(), best)
                };
                let row = best_available(&acquisition.scores(&context, &mut draws)?, &available, &mut ties)?
                    .ok_or_else(|| Error::failure("the pool is used up"))?;
                let prediction = posterior.predict(pool.select(&[row]).x())?;
                expected = prediction.mean.first().copied().zip(prediction.sd.first().copied());
                pick = Some(row);
                available[row] = false;
                observed.push(row);
            }
        }
        Ok(Trace { levels: self.levels.clone(), records })
    }

    /// Lets `optimiser` minimise the pool's objective, from the same starting rows as `run`.
    pub fn run_optimiser(&self, split: &Split, optimiser: &dyn PoolOptimiser, seed: Seed) -> Result<Trace> {
        let pool = &split.pool;
        let optimum = min(pool.y().iter().copied());
        let mut rows = self.starting_rows(pool.count(), seed)?;
        let (mut available, mut best) = (vec![true; pool.count()], f64::INFINITY);
        let mut records = Vec::with_capacity(self.steps + 1);
        optimiser.start(pool.x(), seed.child("optimiser"))?;
        for step in 0..=self.steps {
            let pick = (step > 0).then(|| optimiser.ask(pool.x(), &available)).transpose()?;
            for row in rows.drain(..).chain(pick) {
                if available.get(row) != Some(&true) {
                    let cause = format!("the optimiser asked for row {row} of {}, which is not left", pool.count());
                    return Err(Error::failure(cause).hint("rows count from 0, and none is observed twice"));
                }
                (available[row], best) = (false, best.min(pool.y()[row]));
                optimiser.tell(row, pool.y()[row])?;
            }
            if step > 0 || self.record_start {
                records.push(Record::new(pick, best - optimum, Score::none(&self.levels)));
            }
        }
        Ok(Trace { levels: self.levels.clone(), records })
    }

    /// Adds the predictions of `keep_predictions` to the `trace` of an earlier run, and fits at those steps only.
    pub fn replay(&self, split: &Split, surrogate: &dyn Surrogate, mut trace: Trace, seed: Seed) -> Result<Trace> {
        let mut observed = self.starting_rows(split.pool.count(), seed)?;
        let mut step = 0;
        for record in &mut trace.records {
            step += usize::from(record.pick.is_some());
            observed.extend(record.pick.filter(|&row| row < split.pool.count()));
            if self.keep_predictions.contains(&step) {
                let posterior = surrogate.fit(&split.pool.select(&observed), FitSeeds::new(seed, step))?;
                record.prediction = Some(posterior.predict(split.test.x())?);
            }
        }
        Ok(trace)
    }

    fn starting_rows(&self, pool: usize, seed: Seed) -> Result<Vec<usize>> {
        let (Start::Random(count) | Start::First(count)) = self.start;
        if count == 0 || (self.steps == 0 && !self.record_start) {
            return Err(Error::input("a run needs at least one starting row and one record"));
        }
        if count.saturating_add(self.steps) > pool {
            let message =
                format!("a pool of {pool} rows is too small for {count} starting rows and {} picks", self.steps);
            return Err(Error::input(message).hint(match pool.checked_sub(count) {
                Some(most) => format!("no row is picked twice, so take at most {most} steps"),
                None => "start from fewer rows".to_owned(),
            }));
        }
        Ok(match self.start {
            Start::Random(_) => index::sample(&mut seed.child("start").rng(), pool, count).into_vec(),
            Start::First(_) => (0..count).collect(),
        })
    }
}
