//! Algorithm 1 of Foldager et al. (2023): Bayesian optimisation over a fixed pool.

use calibo_base::{Error, Result};
use rand::seq::index;

use super::{Record, Trace, choice::best_available};
use crate::{
    acquisition::{Acquisition, AcquisitionContext},
    calibration::{Levels, Score},
    numeric::{Seed, summary::min},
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
                let prediction = posterior.predict(test.x())?;
                let score = Score::new(test.y(), &prediction.mean, &prediction.sd, &self.levels)?;
                let prediction = self.keep_predictions.contains(&step).then_some(prediction);
                records.push(Record { pick, regret: best - optimum, score, expected, prediction });
            }
            if step < self.steps {
                let context = AcquisitionContext {
                    step: step + 1,
                    available: Some(&available),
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
