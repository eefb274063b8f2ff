//! The options that `compare` and `suggest` share: what is sought, and what the columns are.

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::{data, output::note};
use crate::{
    error::{Error, Result},
    problem::{
        Goal,
        encoding::{Encoding, Hints, Kind},
    },
    table::{Table, Values, read::Uses},
};

#[derive(Args)]
#[command(group = ArgGroup::new("goal").required(true))]
pub struct Problem {
    /// Seek the lowest objective
    #[arg(long, group = "goal", alias = "minimise")]
    minimize: bool,
    /// Seek the highest objective
    #[arg(long, group = "goal", alias = "maximise")]
    maximize: bool,
    /// Seek the rows whose objective is above H
    #[arg(long, group = "goal", value_name = "H", allow_negative_numbers = true, value_parser = finite)]
    threshold: Option<f64>,
    /// The objective's column [default: the last]
    #[arg(long, value_name = "COLUMN")]
    objective: Option<String>,
    /// A column that is not an input
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// An input that holds labels, whatever they look like
    #[arg(long, value_name = "COLUMN")]
    categorical: Vec<String>,
    /// An input to take on a log scale
    #[arg(long, value_name = "COLUMN")]
    log: Vec<String>,
    /// An input to take as plain numbers
    #[arg(long, value_name = "COLUMN")]
    linear: Vec<String>,
    /// Sound settings, or the paper's
    #[arg(long, value_parser = ["sound", "published"], default_value = "sound")]
    protocol: String,
}

pub fn finite(text: &str) -> std::result::Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or_else(|| format!("`{text}` is not a number such as 1234.5"))
}

impl Problem {
    pub fn goal(&self) -> Goal {
        self.threshold.map_or(if self.minimize { Goal::Minimize } else { Goal::Maximize }, Goal::Threshold)
    }

    pub fn is_sound(&self) -> bool {
        self.protocol == "sound"
    }

    pub fn uses(&self) -> Uses {
        Uses { labels: self.categorical.clone(), spelt: None }
    }

    pub fn objective(&self, table: &Table) -> Result<String> {
        data::objective(table, self.objective.as_deref())
    }

    /// Every column that is neither ignored nor among `reserved`.
    pub fn inputs(&self, table: &Table, reserved: &[String]) -> Result<Vec<String>> {
        let taken = table.spellings(&[&self.ignore, reserved].concat())?;
        Ok(table.names().map(str::to_owned).filter(|name| !taken.contains(name)).collect())
    }

    pub fn hints(&self, table: &Table) -> Result<Hints> {
        Ok(Hints {
            categorical: table.spellings(&self.categorical)?,
            log: table.spellings(&self.log)?,
            linear: table.spellings(&self.linear)?,
        })
    }

    /// Says on standard error what each column is taken for. The published protocol takes no logarithm unasked.
    pub fn encoding(&self, table: &Table, inputs: &[String], hints: &Hints) -> Result<Encoding> {
        let mut encoding = Encoding::infer(table, inputs, hints)?;
        for (name, kind) in &mut encoding.0 {
            if let Kind::Log(ends) = *kind
                && !self.is_sound()
                && !hints.log.contains(name)
            {
                *kind = Kind::Linear(ends);
            }
            note(&format!("`{name}`: {kind}."));
            if let Some([first, second]) = kind.lookalikes() {
                note(&format!(
                    "Warning: `{first}` and `{second}` count as different labels. If they are one, spell them alike."
                ));
            }
        }
        Ok(encoding)
    }
}

pub fn describe(encoding: &Encoding) -> Value {
    let column = |(name, kind): &(String, Kind)| {
        let word = match kind {
            Kind::Linear(_) => "linear",
            Kind::Log(_) => "log",
            Kind::Categorical(..) => "categorical",
            Kind::Constant(_) => "constant",
            Kind::Unused(_) => "unused",
        };
        json!({ "name": name, "kind": word })
    };
    encoding.0.iter().map(column).collect()
}

/// A number if it is one, and else text; null if it is empty.
pub fn cell(cells: &Values, row: usize) -> Value {
    match (cells.text(row), cells.number(row)) {
        (text, _) if text.is_empty() => Value::Null,
        (_, Some(number)) if number.fract() == 0.0 && number.abs() < 1e15 => (number as i64).into(),
        (_, Some(number)) => number.into(),
        (text, None) => text.into(),
    }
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
