//! Which columns of a sheet are settings and which are results, and where its candidates come from.

use std::collections::HashSet;

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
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

/// The most levels that an error spells out.
const MAX_SHOWN: usize = 12;

/// The columns of a sheet that are neither inputs nor objectives, and the experiments that are allowed.
pub struct Layout {
    pub cost: Option<String>,
    /// The column of each row's noise, as an SD.
    pub noise: Option<String>,
    pub fidelity: Option<String>,
    /// The ranges and levels of inputs. They filter the candidates that a sheet lists, or else make candidates.
    pub dimensions: Vec<(String, Dimension)>,
    /// Their names are in the sheet's spelling.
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
    /// The rows that are experiments, rather than headings or lines for remarks.
    pub rows: Vec<usize>,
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
            rows: Vec::new(),
            objectives,
            inputs,
        };
        roles.bound(sheet, &layout.dimensions)?;
        let candidates = roles.clear_candidates(sheet)?;
        let unbound = Vec::from_iter(roles.inputs.iter().filter(|name| !roles.is_bound(name)).cloned());
        let results = roles.results(sheet, &unbound, &candidates)?;
        roles.is_open = !layout.dimensions.is_empty()
            && (candidates.is_empty() || {
                let others = Vec::from_iter(unbound.iter().filter(|name| !results.contains(name)).cloned());
                Encoding::infer(sheet, &others, &roles.hints)?.used().is_empty()
            });
        let is_required = |name: &String| layout.requirements.iter().any(|rule| rule.names().eq([name.as_str()]));
        if roles.is_open {
            let is_undeclared = |name: &&String| !is_required(name) && !only_names_rows(sheet, name);
            roles.refuse_undeclared(sheet, &Vec::from_iter(unbound.iter().filter(is_undeclared)))?;
        } else if candidates.is_empty() {
            let cause =
                format!("no row is left to propose: none has its inputs and an empty `{}`", roles.objectives[0].name);
            let cure = "add rows to choose from, or make them with --range COLUMN=LOW:HIGH and --levels COLUMN=A,B,C; \
                        --ignore a column that is no input";
            return Err(sheet.blame(Error::input(cause).hint(cure), None));
        }
        for name in if roles.is_open { &unbound } else { &results } {
            (question.note)(&match (is_required(name), roles.is_open) {
                (true, _) => format!("`{name}`: a result, which must meet its requirement."),
                (false, true) => format!("`{name}`: left out, since it only names the rows."),
                (false, false) => format!("`{name}`: left out, since no candidate has a value there."),
            });
            roles.inputs.retain(|input| input != name);
        }
        roles.rows = roles.experiments(sheet, question.note)?;
        (roles.region.limits, roles.requirements) = limits_and_requirements(layout.requirements.clone(), &roles.inputs);
        Ok(roles)
    }

    fn is_bound(&self, name: &str) -> bool {
        self.region.dimensions.iter().any(|(other, _)| other == name)
    }

    /// Takes the ranges and levels that the user gave.
    fn bound(&mut self, sheet: &Table, dimensions: &[(String, Dimension)]) -> Result<()> {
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
            self.region.dimensions.push((name, dimension));
        }
        // The picks must not depend on the order of the options.
        self.region.dimensions.sort_by_key(|(name, _)| sheet.names().position(|other| other == name));
        Ok(())
    }

    /// The rows without a result that surely are candidates. A lone word that no other row has may be a heading.
    fn clear_candidates(&self, sheet: &Table) -> Result<Vec<usize>> {
        let inputs = self.inputs.iter().map(|name| sheet.column(name)).collect::<Result<Vec<_>>>()?;
        let mut known = HashSet::new();
        for row in (0..sheet.rows()).filter(|&row| self.states[row] != State::Candidate) {
            let words = inputs.iter().enumerate().filter(|(_, cells)| cells.number(row).is_none());
            known.extend(words.map(|(input, cells)| (input, cells.text(row))));
        }
        let bound = self.region.dimensions.iter().map(|(name, _)| sheet.column(name)).collect::<Result<Vec<_>>>()?;
        let is_clear = |&row: &usize| {
            let mut filled = inputs.iter().enumerate().filter(|(_, cells)| !cells.is_missing(row));
            let is_word = |(input, cells): (usize, &&Values)| {
                cells.number(row).is_none() && !known.contains(&(input, cells.text(row)))
            };
            let is_doubtful = filled.next().is_none_or(is_word) && filled.next().is_none() && inputs.len() > 1;
            !is_doubtful && (bound.is_empty() || bound.iter().any(|cells| !cells.text(row).is_empty()))
        };
        Ok((0..sheet.rows()).filter(|&row| self.states[row] == State::Candidate).filter(is_clear).collect())
    }

    /// A column that no candidate has is known only afterwards, so it can't guide a choice.
    fn results(&self, sheet: &Table, unbound: &[String], candidates: &[usize]) -> Result<Vec<String>> {
        let objective = sheet.column(&self.objectives[0].name)?;
        let mut results = Vec::new();
        for name in unbound {
            let (cells, present) = (sheet.column(name)?, sheet.complete_rows(std::slice::from_ref(name))?);
            // Where the objective's NA stands for an empty cell, so does this column's.
            let is_blank =
                |row: &usize| present.binary_search(row).is_err() || cells.text(*row) == objective.text(*row);
            results.extend(candidates.iter().all(is_blank).then(|| name.clone()));
        }
        Ok(results)
    }

    /// Nothing in a sheet tells a setting from a second result or a date, so in a search of ranges the user must.
    fn refuse_undeclared(&self, sheet: &Table, names: &[&String]) -> Result<()> {
        let choices = names.iter().map(|name| {
            let kind =
                Encoding::infer(sheet, std::slice::from_ref(name), &self.hints).ok().and_then(|mut it| it.0.pop());
            let numbers = sheet.column(name).map(Values::numbers).unwrap_or_default();
            let as_input = match kind.and_then(|(_, kind)| Dimension::seen(&kind, &numbers)) {
                Some(Dimension::Levels(levels)) if levels.len() <= MAX_SHOWN => {
                    format!("--levels {}", quoted(&format!("{name}={}", levels.join(","))))
                }
                Some(Dimension::Range { low, high, is_log, .. }) => {
                    format!("--range {}", quoted(&format!("{name}={low}:{high}{}", if is_log { ":log" } else { "" })))
                }
                _ => format!("--range or --levels for {}", quoted(name)),
            };
            format!("\n  {as_input}")
        });
        let cure = format!(
            "for remarks and for other results, add\n  {}\nor, for those that are inputs,{}\n\
             --require bounds a result, and --objective names the one that is sought",
            Vec::from_iter(names.iter().map(|name| format!("--ignore {}", quoted(name)))).join(" "),
            String::from_iter(choices),
        );
        let listed = Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ");
        let cause = format!("these columns have no role, and may be inputs, results or remarks: {listed}");
        if names.is_empty() { Ok(()) } else { Err(sheet.blame(Error::input(cause).hint(cure), None)) }
    }

    /// Every row but those without a result whose only input, if they have one, is a word that makes no experiment.
    fn experiments(&self, sheet: &Table, note: Note) -> Result<Vec<usize>> {
        let clear = self.clear_candidates(sheet)?;
        let is_outside = |row: usize| {
            let [(name, levels @ Dimension::Levels(_))] = &self.region.dimensions[..] else { return false };
            self.inputs.len() == 1 && sheet.column(name).is_ok_and(|cells| !levels.admits(cells, row))
        };
        let (rows, others): (Vec<usize>, Vec<usize>) = (0..sheet.rows()).partition(|row| {
            self.states[*row] != State::Candidate || clear.binary_search(row).is_ok() && !is_outside(*row)
        });
        if let Some(&first) = others.first() {
            let more =
                if others.len() > 1 { format!(", nor are {} more rows", others.len() - 1) } else { String::new() };
            note(&format!(
                "{}.",
                sheet.blame(Error::input(format!("left out, since it is no experiment{more}")), Some(first))
            ));
        }
        Ok(rows)
    }
}

/// Whether a column is called an ID, and has no cell twice.
fn only_names_rows(sheet: &Table, name: &str) -> bool {
    let mut seen = HashSet::new();
    name.rsplit([' ', '_', '.', '-']).next().is_some_and(|word| word.eq_ignore_ascii_case("id"))
        && sheet.texts(name).is_ok_and(|cells| cells.into_iter().all(|cell| cell.is_empty() || seen.insert(cell)))
}

/// The text as one word of a shell's command.
fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_-.,:=/".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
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
