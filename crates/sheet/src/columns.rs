//! Which column is the objective, which are inputs, and what each row says of its experiment.

use calibo_base::{Error, Result, table::Table};
use calibo_core::{
    problem::{
        Goal,
        encoding::{Encoding, Hints, Kind},
    },
    protocol::Protocol,
    search::Objective,
};

/// Tells the user of something that was assumed or left out.
pub type Note = fn(&str);

/// What a user wants to know of a table.
pub struct Question {
    pub goal: Goal,
    /// By default it is the last column.
    pub objective: Option<String>,
    /// Further objectives, each with its direction.
    pub more: Vec<(String, Goal)>,
    pub ignore: Vec<String>,
    pub hints: Hints,
    pub protocol: Protocol,
    pub note: Note,
}

impl Question {
    pub fn objectives(&self, table: &Table) -> Result<Vec<Objective>> {
        let first = (objective(table, self.objective.as_deref(), self.note)?, self.goal);
        let logged = table.spellings(&self.hints.log)?;
        let spelt = |(name, goal): &(String, Goal)| {
            let objective = Objective::new(table.spelling(name)?, *goal);
            Ok(if logged.contains(&objective.name) { objective.log() } else { objective })
        };
        [&first].into_iter().chain(&self.more).map(spelt).collect()
    }

    /// Every column that is neither ignored nor among `reserved`.
    pub fn inputs(&self, table: &Table, reserved: &[String]) -> Result<Vec<String>> {
        let taken = table.spellings(&[&self.ignore, reserved].concat())?;
        Ok(table.names().map(str::to_owned).filter(|name| !taken.contains(name)).collect())
    }

    /// The hints in the table's spelling. The user is told of any that can have no effect.
    pub fn hints(&self, table: &Table, inputs: &[String], objectives: &[Objective]) -> Result<Hints> {
        let spelt = |flag: &str, names: &[String]| -> Result<Vec<String>> {
            let names = table.spellings(names)?;
            let is_objective = |name: &String| objectives.iter().any(|objective| objective.name == *name);
            for name in
                names.iter().filter(|name| !inputs.contains(name) && (flag == "categorical" || !is_objective(name)))
            {
                (self.note)(&format!("Warning: `{name}` is not an input, so --{flag} does not change the model."));
            }
            Ok(names)
        };
        Ok(Hints {
            categorical: spelt("categorical", &self.hints.categorical)?,
            log: spelt("log", &self.hints.log)?,
            linear: spelt("linear", &self.hints.linear)?,
        })
    }

    /// Infers each column's encoding and tells the user. The published protocol uses a log scale only on request.
    pub fn encoding(&self, table: &Table, inputs: &[String], hints: &Hints) -> Result<Encoding> {
        let mut encoding = Encoding::infer(table, inputs, hints)?;
        for (name, kind) in &mut encoding.0 {
            if let Kind::Log(ends) = *kind
                && self.protocol == Protocol::Published
                && !hints.log.contains(name)
            {
                *kind = Kind::Linear(ends);
            }
            (self.note)(&format!("`{name}`: {kind}."));
            if let Some([first, second]) = kind.lookalikes() {
                (self.note)(&format!(
                    "Warning: `{first}` and `{second}` count as different labels. If they are one, spell them alike."
                ));
            }
        }
        Ok(encoding)
    }
}

/// The rows that have a value in each of `names`. The user is told how many others there are.
pub fn complete(table: &Table, names: &[String], note: Note) -> Result<Vec<usize>> {
    let rows = table.complete_rows(names)?;
    if let Some(first) = (0..table.rows()).find(|&row| rows.get(row) != Some(&row)) {
        let name = names
            .iter()
            .find(|name| table.column(name).is_ok_and(|cells| cells.is_missing(first)))
            .cloned()
            .unwrap_or_default();
        let cause = format!(
            "left out, since it has no `{name}`. In all, {} of {} rows lack a value that is needed",
            table.rows() - rows.len(),
            table.rows()
        );
        note(&format!("{}.", table.blame(Error::input(cause), Some(first))));
    }
    Ok(rows)
}

/// The objective's column, which is the one that is `named` or else the last.
pub fn objective(table: &Table, named: Option<&str>, note: Note) -> Result<String> {
    let last = table.names().last().unwrap_or_default();
    if named.is_none() {
        note(&format!("The objective is the last column, `{last}`."));
    }
    table.spelling(named.unwrap_or(last)).map(str::to_owned)
}

/// What a row's objective says of its experiment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    Measured(f64),
    Candidate,
    Failed,
    Pending,
}

pub fn states(table: &Table, objective: &str) -> Result<Vec<State>> {
    let cells = table.column(objective)?;
    let state = |row: usize| match cells
        .number(row)
        .ok_or_else(|| cells.text(row).to_lowercase())
        .as_ref()
        .map_err(String::as_str)
    {
        Ok(&value) => Ok(State::Measured(value)),
        Err("") => Ok(State::Candidate),
        Err("pending") => Ok(State::Pending),
        Err(word) if word == "failed" || cells.is_missing(row) => Ok(State::Failed),
        Err(_) => {
            let error =
                Error::input(format!("column `{objective}` holds `{}`, which is not a finite number", cells.text(row)));
            Err(table.blame(
                error
                    .hint("write a number, `failed` or `pending`, or leave it empty; --objective names another column"),
                Some(row),
            ))
        }
    };
    (0..table.rows()).map(state).collect()
}
