//! A sheet of experiments, as points with states, costs and noise.

use std::collections::HashSet;

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use calibo_core::{
    numeric::{Points, Seed},
    problem::{
        Action, Dimension, Domain, Goal, Point,
        dimension::candidates,
        encoding::{Encoding, Hints},
    },
    search::Optimizer,
    surrogate::Posterior,
};
use ndarray::Array2;

use super::columns::{Note, Question, State, complete, states};

/// The columns of a sheet that are neither inputs nor the objective, and the candidates to add to it.
pub struct Layout {
    pub cost: Option<String>,
    /// The column of each row's noise, as an SD.
    pub noise: Option<String>,
    pub fidelity: Option<String>,
    /// The ranges and levels of inputs. If any are given, `candidates` further rows are generated to cover them.
    pub dimensions: Vec<(String, Dimension)>,
    pub candidates: usize,
}

/// The usable rows of a sheet. Each vector has one entry per row.
pub struct Experiments {
    pub table: Table,
    pub objective: String,
    pub encoding: Encoding,
    pub x: Array2<f64>,
    pub states: Vec<State>,
    /// Each row's number in the sheet, from 1, and its line in the file. A generated candidate has neither.
    pub places: Vec<(Option<usize>, Option<u64>)>,
    /// Whether each row may be proposed.
    pub available: Vec<bool>,
    pub costs: Option<Vec<f64>>,
    pub noise_variances: Option<Vec<f64>>,
    /// The column of `x` that holds the fidelity.
    pub fidelity: Option<usize>,
}

impl Experiments {
    /// An optimiser with one candidate for each row, which has been told all that the sheet says.
    pub fn optimizer(&self, goal: Goal, seed: Seed) -> Result<Optimizer> {
        let or =
            |values: &Option<Vec<f64>>, row: usize, usual: f64| values.as_ref().map_or(usual, |values| values[row]);
        let action = |row: usize| Action::new(row, or(&self.noise_variances, row, 0.0), or(&self.costs, row, 1.0));
        let domain = Domain::new(self.x.clone(), (0..self.x.nrows()).map(action).collect())?;
        let domain = self.fidelity.iter().try_fold(domain, |domain, &input| domain.with_fidelity(input))?;
        let mut optimizer = Optimizer::new(domain.into(), goal, seed)?;
        for (row, state) in self.states.iter().enumerate() {
            match *state {
                State::Measured(value) => optimizer.tell(&Point::at(row), value)?,
                State::Pending => optimizer.begin(&Point::at(row))?,
                State::Failed => optimizer.fail(&Point::at(row))?,
                State::Candidate if !self.available[row] => optimizer.exclude(&Point::at(row))?,
                State::Candidate => {}
            }
        }
        Ok(optimizer)
    }

    /// The best measurement, at the highest fidelity if there are several.
    pub fn best(&self, goal: Goal) -> Option<(usize, f64)> {
        let fidelity = |row: usize| self.fidelity.map_or(0.0, |input| self.x[[row, input]]);
        let merit = |&(row, value): &(usize, f64)| (fidelity(row), goal.sign() * value);
        self.measured()
            .filter(|_| goal.threshold().is_none())
            .reduce(|best, next| if merit(&next) > merit(&best) { next } else { best })
    }

    /// The sheet's rows whose predicted mean is above `threshold`. Without a model, the measured values are used.
    pub fn above(&self, model: Option<&dyn Posterior>, threshold: f64) -> Result<Vec<usize>> {
        let prediction = model.map(|model| model.predict(&Points::new(self.x.clone()))).transpose()?;
        let is_above = |row: &usize| match (&prediction, self.states[*row]) {
            (Some(prediction), _) => prediction.mean[*row] > threshold,
            (None, state) => matches!(state, State::Measured(value) if value > threshold),
        };
        Ok((0..self.states.len()).filter(is_above).filter_map(|row| self.places[row].0).collect())
    }

    /// Each measured row, with its objective.
    pub fn measured(&self) -> impl Iterator<Item = (usize, f64)> {
        self.states
            .iter()
            .enumerate()
            .filter_map(|(row, state)| if let State::Measured(value) = *state { Some((row, value)) } else { None })
    }
}

impl Layout {
    pub fn experiments(&self, sheet: &Table, question: &Question, seed: Seed) -> Result<Experiments> {
        let objective = question.objective(sheet)?;
        let reserved: Vec<String> = self.cost.iter().chain(&self.noise).cloned().collect();
        let mut inputs = question.inputs(sheet, &[&reserved[..], std::slice::from_ref(&objective)].concat())?;
        let mut hints = question.hints(sheet)?;
        let mut states = states(sheet, &objective)?;
        let mut table = sheet.clone();
        let mut rows = Vec::from_iter(0..sheet.rows());
        if !self.dimensions.is_empty() {
            let generated = self.generated_rows(sheet, &inputs, &mut hints, seed, question.note)?;
            table.append(&generated);
            states.resize(table.rows(), State::Candidate);
            rows.extend(sheet.rows()..table.rows());
        } else if !states.contains(&State::Candidate) {
            let error = Error::input(format!("no row is left to propose: none has an empty `{objective}`"));
            return Err(sheet.blame(
                error.hint(
                    "add rows to choose from, or make them with --range COLUMN=LOW:HIGH and --levels COLUMN=A,B,C",
                ),
                None,
            ));
        }
        let candidates: Vec<usize> = (0..table.rows()).filter(|&row| states[row] == State::Candidate).collect();
        // A date or a second outcome is known only afterwards, so it can't guide a choice.
        inputs.retain(|name| {
            let is_known = table.column(name).is_ok_and(|cells| candidates.iter().any(|&row| !cells.is_missing(row)));
            if !is_known {
                (question.note)(&format!("`{name}`: left out, since no candidate has a value there."));
            }
            is_known
        });
        let encoding = question.encoding(&table, &inputs, &hints)?;
        let complete = complete(sheet, &encoding.used(), question.note)?;
        rows.retain(|row| *row >= sheet.rows() || complete.binary_search(row).is_ok());
        let table = table.select(&rows);
        let states: Vec<State> = rows.iter().map(|&row| states[row]).collect();
        let x = encoding.matrix(&table)?;
        let fidelity = self.fidelity.as_ref().map(|name| {
            table.numbers(name)?;
            encoding
                .position(sheet.spelling(name)?)
                .ok_or_else(|| Error::input(format!("the fidelity `{name}` must be an input that varies")))
        });
        let is_generated: Vec<bool> = rows.iter().map(|&row| row >= sheet.rows()).collect();
        let sds = self
            .noise
            .as_ref()
            .map(|name| amounts(&table, name, "an SD of zero or more", |row| states[row] != State::Failed, 0.0));
        let mut available = available(&x, &states, &is_generated);
        for (name, dimension) in &self.dimensions {
            table
                .texts(name)?
                .iter()
                .zip(&mut available)
                .for_each(|(cell, available)| *available &= dimension.admits(cell));
        }
        Ok(Experiments {
            places: rows.iter().map(|&row| ((row < sheet.rows()).then_some(row + 1), sheet.line(row))).collect(),
            available,
            costs: self
                .cost
                .as_ref()
                .map(|name| {
                    amounts(&table, name, "a cost above zero", |row| states[row] == State::Candidate, f64::MIN_POSITIVE)
                })
                .transpose()?,
            noise_variances: sds.transpose()?.map(|sds| sds.iter().map(|sd| sd * sd).collect()),
            fidelity: fidelity.transpose()?,
            table,
            objective,
            encoding,
            x,
            states,
        })
    }

    /// Generates the candidates. An input with no given range or levels spans the values that the sheet has.
    fn generated_rows(
        &self,
        sheet: &Table,
        inputs: &[String],
        hints: &mut Hints,
        seed: Seed,
        note: Note,
    ) -> Result<Table> {
        let mut given = Vec::new();
        for (name, dimension) in &self.dimensions {
            let name = sheet.spelling(name)?.to_owned();
            if !inputs.contains(&name) {
                return Err(Error::input(format!("`{name}` is not an input, so it can have no range or levels"))
                    .hint("--objective names the objective"));
            }
            hints.follow(&name, dimension);
            if let Dimension::Range { .. } = dimension
                && sheet.rows() > 0
                && !sheet.texts(&name)?.iter().any(|cell| dimension.admits(cell))
            {
                note(&format!(
                    "Warning: no row of the sheet lies in the range of `{name}`. Check its unit; 5% is 0.05."
                ));
            }
            given.push((name, dimension.clone()));
        }
        for (name, kind) in Encoding::infer(sheet, inputs, hints)?.0 {
            if given.iter().all(|(other, _)| *other != name) {
                if sheet.rows() == 0 {
                    return Err(Error::input(format!("nothing says which values `{name}` may take"))
                        .hint("give it a --range or --levels, or --ignore it"));
                }
                let Some(dimension) = Dimension::seen(&kind, &sheet.column(&name)?.numbers()) else { continue };
                note(&format!("`{name}` has no --range or --levels, so the candidates keep to what the sheet has."));
                given.push((name, dimension));
            }
        }
        let (names, dimensions): (Vec<String>, Vec<Dimension>) = given.into_iter().unzip();
        Table::new(names.into_iter().zip(candidates(&dimensions, self.candidates, seed).into_iter().map(Values::Texts)))
    }
}

/// Reads a column of numbers that must be at least `least` in each row that `matters`. Other bad cells become `least`.
fn amounts(table: &Table, name: &str, what: &str, matters: impl Fn(usize) -> bool, least: f64) -> Result<Vec<f64>> {
    let cells = table.column(name)?;
    let amount = |row: usize| match cells.number(row).filter(|&value| value >= least) {
        Some(value) => Ok(value),
        None if !matters(row) => Ok(least),
        None => Err(table.blame(
            Error::input(format!("column `{name}` holds `{}`, but must hold {what}", cells.text(row)))
                .hint("mend or remove the row"),
            Some(row),
        )),
    };
    (0..table.rows()).map(amount).collect()
}

/// Whether each row may be proposed. No candidate may repeat a failed or pending experiment. A candidate in the sheet
/// may repeat a measurement, since the user asked for it, but a generated one may repeat no row.
fn available(x: &Array2<f64>, states: &[State], is_generated: &[bool]) -> Vec<bool> {
    let place = |row: usize| x.row(row).iter().map(|x| x.to_bits()).collect::<Vec<u64>>();
    let barred: HashSet<_> =
        (0..states.len()).filter(|&row| matches!(states[row], State::Failed | State::Pending)).map(place).collect();
    let mut seen = HashSet::new();
    let has_generated = is_generated.contains(&true);
    let is_available = |row: usize| {
        let is_new = !has_generated || seen.insert(place(row));
        states[row] == State::Candidate
            && (is_new || !is_generated[row])
            && (barred.is_empty() || !barred.contains(&place(row)))
    };
    (0..states.len()).map(is_available).collect()
}
