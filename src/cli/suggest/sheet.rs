//! A sheet of experiments, as points with states, costs and noise.

use std::collections::HashSet;

use clap::Args;
use ndarray::Array2;

use super::candidates::{self, Space};
use crate::{
    cli::{
        data,
        inputs::{Problem, State, states},
        output::note,
    },
    error::{Error, Result},
    numeric::Seed,
    problem::encoding::{Encoding, Hints},
    table::{Table, Values},
};

#[derive(Args)]
pub struct Layout {
    /// The column of each experiment's cost
    #[arg(long, value_name = "COLUMN")]
    cost: Option<String>,
    /// The column of each row's known noise, the candidates' too, as an SD in the objective's units
    #[arg(long, value_name = "COLUMN")]
    noise: Option<String>,
    /// An input whose highest value is the real experiment, and whose lower ones stand in for it
    #[arg(long, value_name = "COLUMN")]
    fidelity: Option<String>,
    /// Make candidates, with this input between two numbers. Add :log or :int
    #[arg(long = "range", value_name = "COLUMN=LOW:HIGH", value_parser = candidates::range, conflicts_with_all = ["cost", "noise"])]
    ranges: Vec<(String, Space)>,
    /// Make candidates, with this input at these values
    #[arg(long, value_name = "COLUMN=A,B,C", value_parser = candidates::levels, conflicts_with_all = ["cost", "noise"])]
    levels: Vec<(String, Space)>,
    /// How many candidates to make
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    candidates: u32,
}

/// The rows that can be used. All vectors have one entry for each.
pub struct Experiments {
    pub table: Table,
    pub objective: String,
    pub encoding: Encoding,
    pub x: Array2<f64>,
    pub states: Vec<State>,
    /// The row among the sheet's data, from 1, and its line in the file. A candidate that was made has neither.
    pub places: Vec<(Option<usize>, Option<u64>)>,
    /// Whether it may be proposed.
    pub available: Vec<bool>,
    pub costs: Option<Vec<f64>>,
    pub noise_variances: Option<Vec<f64>>,
    /// As an input of `x`.
    pub fidelity: Option<usize>,
}

impl Experiments {
    /// Each measured row, with its objective.
    pub fn measured(&self) -> impl Iterator<Item = (usize, f64)> {
        self.states
            .iter()
            .enumerate()
            .filter_map(|(row, state)| if let State::Measured(value) = *state { Some((row, value)) } else { None })
    }
}

impl Layout {
    pub fn experiments(&self, sheet: &Table, problem: &Problem, seed: Seed) -> Result<Experiments> {
        let objective = problem.objective(sheet)?;
        let reserved: Vec<String> = self.cost.iter().chain(&self.noise).cloned().collect();
        let (mut inputs, mut hints) = (
            problem.inputs(sheet, &[&reserved[..], std::slice::from_ref(&objective)].concat())?,
            problem.hints(sheet)?,
        );
        let (mut states, mut table) = (states(sheet, &objective)?, sheet.clone());
        let mut rows = Vec::from_iter(0..sheet.rows());
        if self.ranges.len() + self.levels.len() > 0 {
            let made = self.made(sheet, &inputs, &mut hints, seed)?;
            table.append(&made);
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
                note(&format!("`{name}`: left out, since no candidate has a value there."));
            }
            is_known
        });
        let encoding = problem.encoding(&table, &inputs, &hints)?;
        let complete = data::complete(sheet, &encoding.used())?;
        rows.retain(|row| *row >= sheet.rows() || complete.binary_search(row).is_ok());
        let (table, states): (_, Vec<State>) = (table.select(&rows), rows.iter().map(|&row| states[row]).collect());
        let x = encoding.matrix(&table)?;
        let fidelity = self.fidelity.as_ref().map(|name| {
            table.numbers(name)?;
            encoding
                .position(sheet.spelling(name)?)
                .ok_or_else(|| Error::input(format!("the fidelity `{name}` must be an input that varies")))
        });
        let is_made: Vec<bool> = rows.iter().map(|&row| row >= sheet.rows()).collect();
        let sds = self
            .noise
            .as_ref()
            .map(|name| amounts(&table, name, "an SD of zero or more", |row| states[row] != State::Failed, 0.0));
        let mut available = available(&x, &states, &is_made);
        for (name, space) in self.ranges.iter().chain(&self.levels) {
            table
                .texts(name)?
                .iter()
                .zip(&mut available)
                .for_each(|(cell, available)| *available &= space.admits(cell));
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

    /// An input without an option spans what the sheet's rows do.
    fn made(&self, sheet: &Table, inputs: &[String], hints: &mut Hints, seed: Seed) -> Result<Table> {
        let mut given = Vec::new();
        for (name, space) in self.ranges.iter().chain(&self.levels) {
            let name = sheet.spelling(name)?.to_owned();
            if !inputs.contains(&name) {
                return Err(Error::input(format!("`{name}` is not an input, so it can have no range or levels"))
                    .hint("--objective names the objective"));
            }
            match space {
                Space::Range { is_log: true, .. } => hints.log.push(name.clone()),
                Space::Range { .. } => hints.linear.push(name.clone()),
                Space::Levels(levels) if levels.iter().any(|level| level.parse::<f64>().is_err()) => {
                    hints.categorical.push(name.clone())
                }
                Space::Levels(_) => {}
            }
            if let Space::Range { .. } = space
                && sheet.rows() > 0
                && !sheet.texts(&name)?.iter().any(|cell| space.admits(cell))
            {
                note(&format!(
                    "Warning: no row of the sheet lies in the range of `{name}`. Check its unit; 5% is 0.05."
                ));
            }
            given.push((name, space.clone()));
        }
        for (name, kind) in Encoding::infer(sheet, inputs, hints)?.0 {
            if given.iter().all(|(other, _)| *other != name) {
                if sheet.rows() == 0 {
                    return Err(Error::input(format!("nothing says which values `{name}` may take"))
                        .hint("give it a --range or --levels, or --ignore it"));
                }
                let Some(space) = Space::seen(&kind, &sheet.column(&name)?.numbers()) else { continue };
                note(&format!("`{name}` has no --range or --levels, so the candidates keep to what the sheet has."));
                given.push((name, space));
            }
        }
        let (names, spaces): (Vec<String>, Vec<Space>) = given.into_iter().unzip();
        Table::new(
            names
                .into_iter()
                .zip(candidates::generate(&spaces, self.candidates as usize, seed).into_iter().map(Values::Texts)),
        )
    }
}

/// A column's numbers, which must be at least `least` in the rows that matter. The other rows get that.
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

/// No candidate repeats an experiment that failed or is pending. One that the sheet lists may repeat a measurement,
/// since someone asked for that; one that was made repeats nothing.
fn available(x: &Array2<f64>, states: &[State], is_made: &[bool]) -> Vec<bool> {
    let place = |row: usize| x.row(row).iter().map(|x| x.to_bits()).collect::<Vec<u64>>();
    let barred: HashSet<_> =
        (0..states.len()).filter(|&row| matches!(states[row], State::Failed | State::Pending)).map(place).collect();
    let mut seen = HashSet::new();
    let has_made = is_made.contains(&true);
    let is_available = |row: usize| {
        let is_new = !has_made || seen.insert(place(row));
        states[row] == State::Candidate
            && (is_new || !is_made[row])
            && (barred.is_empty() || !barred.contains(&place(row)))
    };
    (0..states.len()).map(is_available).collect()
}
