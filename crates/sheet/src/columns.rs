//! Which column is the objective, which are inputs, and what each row says of its experiment.

use calibo_base::{
    Error, Result,
    table::{ROW_NAMES, Table, column_type::refuse_lookalikes},
};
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
    /// By default it is the last column that is not ignored.
    pub objective: Option<String>,
    /// Further objectives, each with its direction.
    pub more: Vec<(String, Goal)>,
    pub ignore: Vec<String>,
    /// Whether a row with an empty input is left out, rather than refused.
    pub skips_incomplete: bool,
    pub hints: Hints,
    pub protocol: Protocol,
    pub note: Note,
}

impl Question {
    /// The column of the first objective.
    pub fn objective(&self, table: &Table) -> Result<String> {
        let last = self.inputs(table, &[])?.pop().unwrap_or_default();
        table.spelling(self.objective.as_ref().unwrap_or(&last)).map(str::to_owned)
    }

    pub fn objectives(&self, table: &Table) -> Result<Vec<Objective>> {
        let first = (self.objective(table)?, self.goal);
        if self.objective.is_none() {
            (self.note)(&format!("The objective is the last column, `{}`.", first.0));
        }
        let logged = table.spellings(&self.hints.log)?;
        let spelt = |(name, goal): &(String, Goal)| {
            let objective = Objective::new(table.spelling(name)?, *goal);
            Ok(if logged.contains(&objective.name) { objective.log() } else { objective })
        };
        [&first].into_iter().chain(&self.more).map(spelt).collect()
    }

    /// Every column but the rows' names that is neither ignored nor among `reserved`.
    pub fn inputs(&self, table: &Table, reserved: &[String]) -> Result<Vec<String>> {
        let taken = table.spellings(&[&self.ignore, reserved].concat())?;
        Ok(table.names().map(str::to_owned).filter(|name| !taken.contains(name) && name != ROW_NAMES).collect())
    }

    /// The hints in the table's spelling. The user is told of any that can have no effect.
    pub fn hints(&self, table: &Table, inputs: &[String], objectives: &[Objective]) -> Result<Hints> {
        let spelt = |flag: &str, names: &[String]| -> Result<Vec<String>> {
            let names = table.spellings(names)?;
            let is_objective = |name: &String| objectives.iter().any(|objective| objective.name == *name);
            for name in
                names.iter().filter(|name| !inputs.contains(name) && (flag == "categorical" || !is_objective(name)))
            {
                (self.note)(&format!("`{name}` is not an input, so --{flag} does not change the model."));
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
        }
        Ok(encoding)
    }

    /// Refuses an input that is named like bookkeeping, unless `hints` say how the model is to see it.
    pub fn check_names(table: &Table, encoding: &Encoding, hints: &Hints) -> Result<()> {
        const ENDINGS: &str = "date operator initials note notes remark remarks comment comments no nr id";
        let is_stated =
            |name: &String| [&hints.categorical, &hints.log, &hints.linear].iter().any(|it| it.contains(name));
        let is_bookkeeping = |name: &String| {
            let last = name.split(|c: char| !c.is_alphanumeric()).rfind(|word| !word.is_empty()).unwrap_or_default();
            // NO is a gas.
            last != "NO" && ENDINGS.split(' ').any(|ending| ending.eq_ignore_ascii_case(last))
        };
        let Some(name) = encoding.used().into_iter().find(|name| is_bookkeeping(name) && !is_stated(name)) else {
            return Ok(());
        };
        let cure =
            format!("say --ignore \"{name}\" if it is a remark, and --categorical or --linear if it is an input");
        Err(table.blame(Error::input(format!("column `{name}` may be a remark or an input")).hint(cure), None))
    }

    /// Refuses two labels that may be one, unless the user has said that the column holds labels, or `lists` both.
    pub fn check_labels(&self, table: &Table, encoding: &Encoding, lists: impl Fn(&str, &str) -> bool) -> Result<()> {
        let stated = table.spellings(&self.hints.categorical)?;
        for (name, kind) in encoding.0.iter().filter(|(name, _)| !stated.contains(name)) {
            if let Some(pair) = kind.lookalikes().filter(|pair| !pair.iter().all(|label| lists(name, label))) {
                return Err(refuse_lookalikes(table, name, pair));
            }
        }
        Ok(())
    }

    /// Refuses an empty input in a row that has others, since it may stand for none, for a ditto or for an unknown.
    pub fn check_filled(&self, table: &Table) -> Result<()> {
        for (name, cells) in table.columns().filter(|_| !self.skips_incomplete) {
            let is_empty = |&row: &usize| cells.is_missing(row) && cells.text(row).is_empty();
            let has_others = |&row: &usize| table.columns().any(|(_, cells)| !cells.is_missing(row));
            if let Some(row) = (0..table.rows()).filter(is_empty).find(has_others)
                && !(0..table.rows()).all(|row| is_empty(&row))
            {
                let cause = format!("`{name}` is empty, which may mean none, the same as above, or unknown");
                let cure = format!(
                    "fill the cell; or say --ignore \"{name}\" if this is no input, or --skip-incomplete to leave such rows out"
                );
                return Err(table.blame(Error::input(cause).hint(cure), Some(row)));
            }
        }
        Ok(())
    }
}

/// The rows that have a value in each of `names`. The user is told how many others there are.
pub fn complete(table: &Table, names: &[String], note: Note) -> Result<Vec<usize>> {
    let rows = table.complete_rows(names)?;
    note_incomplete(table, names, &rows, note);
    Ok(rows)
}

/// Tells the user of the rows that are not `kept`, because they lack one of `names`.
pub fn note_incomplete(table: &Table, names: &[String], kept: &[usize], note: Note) {
    let Some(first) = (0..table.rows()).find(|&row| kept.get(row) != Some(&row)) else { return };
    let lacking = names.iter().find(|name| table.column(name).is_ok_and(|cells| cells.is_missing(first)));
    let cause = format!(
        "left out, since it has no `{}`. In all, {} of {} rows lack a value that is needed",
        lacking.cloned().unwrap_or_default(),
        table.rows() - kept.len(),
        table.rows()
    );
    note(&format!("{}.", table.blame(Error::input(cause), Some(first))));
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
            let cure = "write a number, `failed` or `pending`, or leave it empty; put a unit in brackets; or name another --objective";
            Err(table.blame(error.hint(cure), Some(row)))
        }
    };
    (0..table.rows()).map(state).collect()
}
