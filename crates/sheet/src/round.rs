//! One round of a campaign: the experiments to run next, and what the sheet has taught so far.

use calibo_base::{Result, table::Table};
use calibo_core::{
    problem::Point,
    search::{FittedModel, Optimizer},
};

use crate::{
    columns::{Note, Question, State},
    experiments::Experiments,
    roles::Layout,
    setup::Setup,
};

/// The most experiments in a first batch, unless the user asks for more.
const MAX_FIRST_BATCH: usize = 20;

pub struct Round {
    pub experiments: Experiments,
    pub optimizer: Optimizer,
    /// How many candidates the picks were chosen from.
    pub open: usize,
    /// How many picks were asked for. There are fewer if no other candidate is left.
    pub batch: usize,
    pub picks: Vec<Point>,
    /// The point with the best predicted mean, measured or not.
    pub recommended: Option<Point>,
    /// Whether any condition was required, of the inputs or of the results.
    pub has_requirements: bool,
    has_bounds: bool,
}

impl Round {
    /// Picks `batch` experiments. By default that is one, or enough for a start if the sheet has none yet.
    pub fn plan(
        sheet: Table,
        layout: &Layout,
        question: &Question,
        setup: &Setup,
        batch: Option<usize>,
    ) -> Result<Self> {
        let (experiments, mut optimizer) = Experiments::read(sheet, layout, question, setup)?;
        let open = optimizer.open_candidates();
        let is_start = experiments.count(|state| state != State::Candidate) == 0;
        let usual = if is_start { (2 * experiments.encoding.used().len() + 2).min(MAX_FIRST_BATCH) } else { 1 };
        let batch = batch.unwrap_or(usual);
        let picks = optimizer.ask(batch)?;
        optimizer.notes().iter().for_each(|line| (question.note)(line));
        let recommended = optimizer.recommend()?;
        let has_requirements = !layout.requirements.is_empty();
        let has_bounds = has_requirements || !layout.dimensions.is_empty();
        Ok(Self { experiments, optimizer, open, batch, picks, recommended, has_requirements, has_bounds })
    }

    pub fn findings(&self) -> Result<Findings<'_>> {
        let models = self.experiments.outcomes.iter().map(|name| self.optimizer.model(name)).collect::<Result<_>>()?;
        Ok(Findings { round: self, models })
    }

    /// The best measurement of the first objective, among those within the ranges, levels and requirements.
    pub fn best(&self) -> Result<Option<(Point, f64)>> {
        Ok(match self.has_bounds {
            true => self.optimizer.best().into_iter().next().map(|(point, values)| (point, values[0])),
            false => self.experiments.best()?.map(|(index, value)| (Point::at(index), value)),
        })
    }
}

/// A round with the models of its outcomes.
pub struct Findings<'a> {
    pub round: &'a Round,
    /// One for each outcome, once it has two results that differ.
    pub models: Vec<Option<FittedModel<'a>>>,
}

impl Findings<'_> {
    /// The sheet's rows whose predicted mean is above `threshold`. Without a model, the measured values are used.
    pub fn rows_above(&self, threshold: f64, note: Note) -> Result<Vec<usize>> {
        let Experiments { rows, outcomes, .. } = &self.round.experiments;
        let mut values = self.round.experiments.measured(&outcomes[0])?;
        if !values.is_empty() && values.iter().all(|(_, value)| (*value > threshold) == (values[0].1 > threshold)) {
            note(&format!(
                "Warning: every measurement lies on one side of {threshold}, so the classes are a guess. Check its unit."
            ));
        }
        if let Some(model) = &self.models[0] {
            values = model.predict_candidates(&Vec::from_iter(0..rows.len()))?.mean.into_iter().enumerate().collect();
        }
        Ok(values.into_iter().filter(|(_, value)| *value > threshold).map(|(index, _)| rows[index]).collect())
    }
}
