//! A sheet of experiments, and an optimiser that has been told all that it says.

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use calibo_core::{
    numeric::summary::mean,
    problem::{
        Dimension, Goal, Point, Requirement, Space,
        encoding::{Encoding, Kind},
    },
    search::{Objective, Optimizer},
};

use crate::{
    columns::{Question, State, note_incomplete},
    roles::{Layout, Roles},
    setup::Setup,
};

/// A sheet whose usable rows are an optimiser's first candidates. Any further candidates were made from ranges.
pub struct Experiments {
    pub sheet: Table,
    pub objectives: Vec<Objective>,
    /// The names of the objectives, and then of the other results that must meet a requirement.
    pub outcomes: Vec<String>,
    pub encoding: Encoding,
    /// The row of each candidate that the sheet has.
    pub rows: Vec<usize>,
    /// The state of each row.
    pub states: Vec<State>,
    fidelity: Option<String>,
    requirements: Vec<Requirement>,
}

impl Experiments {
    pub fn read(sheet: Table, layout: &Layout, question: &Question, setup: &Setup) -> Result<(Self, Optimizer)> {
        let Roles { objectives, requirements, inputs, hints, region, is_open, states, rows: entered } =
            Roles::of(&sheet, layout, question)?;
        let mut table = sheet.only(&inputs)?.keep(&entered);
        question.check_filled(&table)?;
        // Once rows are made from the ranges, an error can no longer name a line.
        let own = is_open.then(|| table.clone());
        if is_open {
            Encoding::infer(&table, &inputs, &hints)?;
            table.append(&region.cover(layout.candidates, setup.seed)?);
        }
        let encoding = question.encoding(&table, &inputs, &hints)?;
        let lists = |name: &str, label: &str| {
            let has_it =
                |dimension: &Dimension| matches!(dimension, Dimension::Levels(all) if all.iter().any(|it| it == label));
            region.dimensions.iter().any(|(other, dimension)| other == name && has_it(dimension))
        };
        if !is_open {
            Question::check_names(&sheet, &encoding, &hints)?;
        }
        question.check_labels(&sheet, &encoding, lists)?;
        let kept = table.complete_rows(&encoding.used())?;
        let usable = &kept[..kept.partition_point(|&index| index < entered.len())];
        note_incomplete(own.as_ref().unwrap_or(&table), &encoding.used(), usable, question.note);
        let rows = usable.iter().map(|&index| entered[index]).collect();
        let is_named = |name: &String| {
            region.dimensions.iter().any(|(other, _)| other == name)
                || region.limits.iter().any(|limit| limit.names().any(|other| other == name))
        };
        let needed = encoding.0.iter().filter(|(name, kind)| !matches!(kind, Kind::Unused(_)) || is_named(name));
        let table = table.keep_columns(&Vec::from_iter(needed.map(|(name, _)| name.clone()))).keep(&kept);
        let mut outcomes: Vec<String> = objectives.iter().map(|objective| objective.name.clone()).collect();
        for name in requirements.iter().flat_map(|requirement| requirement.names()) {
            outcomes.extend((!outcomes.iter().any(|other| other == name)).then(|| name.to_owned()));
        }
        let experiments = Self {
            sheet,
            objectives,
            outcomes,
            encoding,
            rows,
            states,
            fidelity: layout.fidelity.clone(),
            requirements,
        };
        let space = Space::encoded(table, experiments.encoding.clone())?.within(region, is_open)?;
        if experiments.count(|state| state == State::Candidate) > 0 {
            space.check_admits(|index| experiments.state(index) == State::Candidate)?;
        }
        let space = experiments.priced(space, layout)?;
        let space = layout.fidelity.iter().try_fold(space, |space, input| space.with_fidelity(input))?;
        experiments.outcomes[1..]
            .iter()
            .try_for_each(|name| crate::columns::states(&experiments.sheet, name).map(drop))?;
        let mut optimizer = experiments.untold(space, setup)?;
        experiments.tell(&mut optimizer, 0..experiments.rows.len())?;
        Ok((experiments, optimizer))
    }

    /// An optimiser for these objectives and requirements that has been told nothing yet.
    pub fn untold(&self, space: Space, setup: &Setup) -> Result<Optimizer> {
        setup.optimizer(space, self.objectives.clone(), self.requirements.clone())
    }

    /// Gives each candidate its cost and its known noise. A row without an SD gets the mean of the others' variances.
    fn priced(&self, space: Space, layout: &Layout) -> Result<Space> {
        let is_candidate = |row: usize| self.states[row] == State::Candidate;
        let costs =
            layout.cost.as_ref().map(|name| self.amounts(name, "a cost above zero", f64::MIN_POSITIVE, is_candidate));
        let is_measured = |row: usize| matches!(self.states[row], State::Measured(_));
        let sds = layout.noise.as_ref().map(|name| {
            let cells = self.sheet.column(name)?;
            self.amounts(name, "an SD of zero or more", 0.0, |row| {
                is_measured(row) || (is_candidate(row) && !cells.is_missing(row))
            })
        });
        let (costs, mut sds) = (costs.transpose()?, sds.transpose()?.unwrap_or_default());
        if self.objectives[0].is_log {
            // The SD of a logarithm is about the relative SD.
            let results = self.sheet.column(&self.outcomes[0])?;
            sds.iter_mut()
                .zip(&self.rows)
                .for_each(|(sd, &row)| *sd = sd.zip(results.number(row)).map(|(sd, y)| sd / y));
        }
        let usual = mean(sds.iter().flatten().map(|sd| sd * sd).filter(|variance| variance.is_finite())).max(0.0);
        space.with_noise_and_costs(|index| {
            let variance = sds.get(index).copied().flatten().map(|sd| sd * sd).filter(|variance| variance.is_finite());
            let cost =
                costs.as_ref().map_or(1.0, |costs| costs.get(index).copied().flatten().unwrap_or(f64::MIN_POSITIVE));
            (variance.unwrap_or(usual), cost)
        })
    }

    /// Reads a column of numbers that must be at least `least` in each row that `matters`.
    fn amounts(&self, name: &str, what: &str, least: f64, matters: impl Fn(usize) -> bool) -> Result<Vec<Option<f64>>> {
        let cells = self.sheet.column(name)?;
        let amount = |&row: &usize| match cells.number(row).filter(|&value| value >= least) {
            None if matters(row) => {
                let error = Error::input(format!("column `{name}` holds `{}`, but must hold {what}", cells.text(row)));
                Err(self.sheet.blame(error.hint("mend or remove the row"), Some(row)))
            }
            amount => Ok(amount),
        };
        self.rows.iter().map(amount).collect()
    }

    /// Tells `optimizer` what the sheet says of these candidates.
    pub fn tell(&self, optimizer: &mut Optimizer, indices: impl IntoIterator<Item = usize>) -> Result<()> {
        let columns = self.outcomes.iter().map(|name| self.sheet.column(name)).collect::<Result<Vec<_>>>()?;
        for (index, row) in indices.into_iter().map(|index| (index, self.rows[index])) {
            let results =
                self.outcomes.iter().zip(&columns).filter_map(|(name, cells)| Some((name, cells.number(row)?)));
            match self.states[row] {
                State::Measured(_) => optimizer.tell_outcomes(&Point::at(index), results),
                State::Pending => optimizer.begin(&Point::at(index)),
                State::Failed => optimizer.fail(&Point::at(index)),
                State::Candidate => Ok(()),
            }
            .map_err(|error| self.sheet.blame(error, Some(row)))?;
        }
        Ok(())
    }

    pub fn state(&self, index: usize) -> State {
        self.rows.get(index).map_or(State::Candidate, |&row| self.states[row])
    }

    /// How many usable rows are in a state that is `wanted`.
    pub fn count(&self, wanted: impl Fn(State) -> bool) -> usize {
        self.rows.iter().filter(|&&row| wanted(self.states[row])).count()
    }

    /// The sheet's row for a point, unless the point was made from ranges.
    pub fn row_of(&self, point: &Point) -> Option<usize> {
        self.rows.get(point.index()?).copied()
    }

    /// Each candidate that has a number for the outcome `name`, with that number.
    pub fn measured(&self, name: &str) -> Result<Vec<(usize, f64)>> {
        let cells = self.sheet.column(name)?;
        Ok(self.rows.iter().enumerate().filter_map(|(index, &row)| Some((index, cells.number(row)?))).collect())
    }

    /// The best measurement of the first objective, wherever it lies, at the highest fidelity if there are several.
    pub fn best(&self) -> Result<Option<(usize, f64)>> {
        let goal = self.objectives[0].goal;
        let fidelities = self.fidelity.as_ref().map(|name| self.sheet.column(name)).transpose()?;
        let merit = |&(index, value): &(usize, f64)| {
            (fidelities.and_then(|cells| cells.number(self.rows[index])), -goal.loss(value))
        };
        let measured = self.measured(&self.outcomes[0])?.into_iter().filter(|_| !matches!(goal, Goal::Threshold(_)));
        Ok(measured.reduce(|best, next| if merit(&next) > merit(&best) { next } else { best }))
    }

    /// A row for each of `points`, with the sheet's columns.
    pub fn cells(&self, points: &[Point]) -> Result<Table> {
        let mut table = self.sheet.select(&[]);
        for point in points {
            let made = point.values().map(|(name, text)| (name, Values::Texts(vec![text.to_owned()])));
            table.append(&self.row_of(point).map_or_else(|| Table::new(made), |row| Ok(self.sheet.select(&[row])))?);
        }
        Ok(table)
    }
}
