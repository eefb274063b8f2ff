//! Which columns of a sheet are settings and which are results, and where its candidates come from.

use calibo_base::{Error, Result, table::Table};
use calibo_core::{
    problem::{
        Dimension, Region, Requirement,
        encoding::{Encoding, Hints},
    },
    search::Objective,
};

use crate::{
    columns::{Note, Question, State, states},
    setup::limits_and_requirements,
};

/// The columns of a sheet that are neither inputs nor objectives, and the experiments that are allowed.
pub struct Layout {
    pub cost: Option<String>,
    /// The column of each row's noise, as an SD.
    pub noise: Option<String>,
    pub fidelity: Option<String>,
    /// The ranges and levels of inputs. They filter the candidates that a sheet lists, or else make candidates.
    pub dimensions: Vec<(String, Dimension)>,
    pub requirements: Vec<Requirement>,
    /// How many candidates are made to cover the ranges.
    pub candidates: usize,
}

/// What the columns and the rows of a sheet mean. Names are in the sheet's spelling.
pub struct Roles {
    pub objectives: Vec<Objective>,
    /// The requirements on outcomes. Those on inputs are the region's limits.
    pub requirements: Vec<Requirement>,
    pub inputs: Vec<String>,
    pub hints: Hints,
    pub region: Region,
    /// Whether the region is searched, rather than a list of candidates.
    pub is_open: bool,
    pub states: Vec<State>,
}

impl Roles {
    pub fn of(sheet: &Table, layout: &Layout, question: &Question) -> Result<Self> {
        let objectives = question.objectives(sheet)?;
        let names = objectives.iter().map(|objective| &objective.name);
        let reserved: Vec<String> = names.chain(&layout.cost).chain(&layout.noise).cloned().collect();
        let inputs = question.inputs(sheet, &reserved)?;
        let mut roles = Self {
            hints: question.hints(sheet, &inputs, &objectives)?,
            states: row_states(sheet, &objectives, layout, question.note)?,
            requirements: Vec::new(),
            region: Region::default(),
            is_open: false,
            objectives,
            inputs,
        };
        roles.bound(sheet, &layout.dimensions, question.note)?;
        let is_listed = roles.states.contains(&State::Candidate);
        if !is_listed && layout.dimensions.is_empty() {
            let cause = format!("no row is left to propose: none has an empty `{}`", roles.objectives[0].name);
            let cure = "add rows to choose from, or make them with --range COLUMN=LOW:HIGH and --levels COLUMN=A,B,C";
            return Err(sheet.blame(Error::input(cause).hint(cure), None));
        }
        let spelling = |name: &str| sheet.spelling(name).map(str::to_owned);
        let requirements = layout.requirements.iter().map(|requirement| requirement.clone().respelt(spelling));
        let requirements = requirements.collect::<Result<Vec<_>>>()?;
        roles.leave_out_results(sheet, &requirements, is_listed, question.note)?;
        (roles.region.limits, roles.requirements) = limits_and_requirements(requirements, &roles.inputs);
        let varying =
            Encoding::infer(sheet, if layout.dimensions.is_empty() { &[] } else { &roles.inputs }, &roles.hints)?;
        roles.is_open =
            !layout.dimensions.is_empty() && (!is_listed || varying.used().iter().all(|name| roles.is_bound(name)));
        if roles.is_open {
            roles.bound_the_rest(sheet, varying, question.note)?;
        }
        Ok(roles)
    }

    fn is_bound(&self, name: &str) -> bool {
        self.region.dimensions.iter().any(|(other, _)| other == name)
    }

    /// Takes the ranges and levels that the user gave.
    fn bound(&mut self, sheet: &Table, dimensions: &[(String, Dimension)], note: Note) -> Result<()> {
        for (name, dimension) in dimensions {
            let name = sheet.spelling(name)?.to_owned();
            if !self.inputs.contains(&name) {
                return Err(Error::input(format!("`{name}` is not an input, so it can have no range or levels"))
                    .hint("--objective names the objective, and --require bounds a result"));
            } else if self.is_bound(&name) {
                return Err(Error::input(format!("`{name}` has two ranges or lists of levels")).hint("give it one"));
            }
            let dimension = if self.hints.log.contains(&name) { dimension.clone().log() } else { dimension.clone() };
            dimension.add_hint(&name, &mut self.hints);
            let cells = sheet.column(&name)?;
            if matches!(dimension, Dimension::Range { .. })
                && sheet.rows() > 0
                && !(0..sheet.rows()).any(|row| dimension.admits(cells, row))
            {
                note(&format!(
                    "Warning: no row of the sheet lies in the range of `{name}`. Check its unit; 5% is 0.05."
                ));
            }
            self.region.dimensions.push((name, dimension));
        }
        Ok(())
    }

    /// A date or a second result is known only afterwards, so it can't guide a choice, and must not be proposed.
    fn leave_out_results(
        &mut self,
        sheet: &Table,
        requirements: &[Requirement],
        is_listed: bool,
        note: Note,
    ) -> Result<()> {
        let waiting = if is_listed { State::Candidate } else { State::Pending };
        let waiting = || (0..sheet.rows()).filter(|&row| self.states[row] == waiting);
        let place = |name: &str| sheet.names().position(|other| other == name);
        let objective = place(&self.objectives[0].name);
        let settings_come_first = self.region.dimensions.iter().all(|(name, _)| place(name) < objective);
        let mut inputs = Vec::new();
        for name in &self.inputs {
            let cells = sheet.column(name)?;
            let is_in = |is_alone: bool| {
                let mut named = requirements.iter().filter(|rule| rule.names().any(|other| other == name));
                named.any(|rule| (rule.names().count() == 1) == is_alone)
            };
            let reason = match waiting().next() {
                _ if self.is_bound(name) => None,
                Some(_) => waiting().all(|row| cells.is_missing(row)).then_some(match is_listed {
                    true => "no candidate has a value there",
                    false => "no pending row has a value there",
                }),
                None if is_in(false) => None,
                None if is_in(true) => Some("it has a requirement and no --range"),
                None => (settings_come_first && place(name) > objective)
                    .then_some("it follows the objective; if it is a setting, give it a --range or --levels"),
            };
            match reason {
                Some(_) if is_in(true) => note(&format!("`{name}`: a result, which must meet its requirement.")),
                Some(reason) => note(&format!("`{name}`: left out, since {reason}.")),
                None => inputs.push(name.clone()),
            }
        }
        self.inputs = inputs;
        Ok(())
    }

    /// An input with no given range or levels spans the values that the sheet has.
    fn bound_the_rest(&mut self, sheet: &Table, encoding: Encoding, note: Note) -> Result<()> {
        for (name, kind) in encoding.0 {
            if self.is_bound(&name) {
                continue;
            } else if sheet.rows() == 0 {
                return Err(Error::input(format!("nothing says which values `{name}` may take"))
                    .hint("give it a --range or --levels, or --ignore it"));
            }
            if let Some(dimension) = Dimension::seen(&kind, &sheet.column(&name)?.numbers()) {
                note(&format!(
                    "Warning: `{name}` has no --range or --levels, so it is proposed as a setting, within what the sheet \
                     has. If it is a result, say --ignore \"{name}\"."
                ));
                self.region.dimensions.push((name, dimension));
            }
        }
        Ok(())
    }
}

/// A row is measured if any objective has a number there. Otherwise the first objective that is not empty decides.
fn row_states(sheet: &Table, objectives: &[Objective], layout: &Layout, note: Note) -> Result<Vec<State>> {
    let first = &objectives[0].name;
    let mut joined = states(sheet, first)?;
    for objective in &objectives[1..] {
        for (state, other) in joined.iter_mut().zip(states(sheet, &objective.name)?) {
            if *state == State::Candidate
                || (matches!(other, State::Measured(_)) && !matches!(state, State::Measured(_)))
            {
                *state = other;
            }
        }
    }
    // R writes NA into every empty cell.
    let cells = sheet.column(first)?;
    let is_blank = |row: usize, state: &State| *state == State::Failed && cells.is_missing(row);
    if layout.dimensions.is_empty()
        && !joined.contains(&State::Candidate)
        && joined.iter().zip(0..).any(|(state, row)| is_blank(row, state))
    {
        note(&format!(
            "No cell of `{first}` is empty, so its NAs are taken as candidates. Write `failed` for a failure."
        ));
        joined
            .iter_mut()
            .zip(0..)
            .filter(|(state, row)| is_blank(*row, state))
            .for_each(|(state, _)| *state = State::Candidate);
    }
    Ok(joined)
}
