//! The options that `compare` and `suggest` share: what is sought, and what the columns are.

use calibo_base::{Error, Result, table::Values};
use calibo_core::{
    problem::{
        Goal,
        encoding::{Encoding, Hints, Kind},
    },
    protocol::Protocol,
};
use calibo_sheet::{
    columns::Question,
    percent::{Amount, Percentages},
};
use calibo_table::read::Uses;
use clap::{
    ArgGroup, Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use serde_json::{Value, json};

use super::output::note;

#[derive(Args)]
#[command(group = ArgGroup::new("goal"))]
pub struct Problem {
    /// Seek the lowest objective
    #[arg(long, group = "goal", alias = "minimise")]
    minimize: bool,
    /// Seek the highest objective
    #[arg(long, group = "goal", alias = "maximise")]
    maximize: bool,
    /// Seek the rows whose objective is above H
    #[arg(long, group = "goal", value_name = "H", allow_negative_numbers = true)]
    threshold: Option<Amount>,
    /// The objective's column [default: the last]. `suggest` takes up to four, each as COLUMN:max or COLUMN:min
    #[arg(long = "objective", value_name = "COLUMN")]
    objectives: Vec<String>,
    /// A column that is not an input, such as a date, a remark or another result
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Leave out the rows that have an empty input
    #[arg(long)]
    skip_incomplete: bool,
    /// An input that holds labels, whatever they look like
    #[arg(long, value_name = "COLUMN")]
    categorical: Vec<String>,
    /// An input or an objective to take on a log scale
    #[arg(long, value_name = "COLUMN")]
    log: Vec<String>,
    /// An input to take as plain numbers
    #[arg(long, value_name = "COLUMN")]
    linear: Vec<String>,
    /// Sound settings, or the paper's
    #[arg(long, value_parser = protocols(), default_value = "sound")]
    protocol: Protocol,
}

pub fn protocols() -> impl TypedValueParser<Value = Protocol> {
    PossibleValuesParser::new(["sound", "published"]).try_map(|name| name.parse::<Protocol>())
}

impl Problem {
    pub fn uses(&self) -> Uses {
        Uses {
            labels: self.categorical.clone(),
            remarks: self.ignore.clone(),
            percent_as_shown: true,
            spelt: Some(Vec::new()),
        }
    }

    /// Refuses a threshold or a `target` that may not be on the objective's scale.
    pub fn check_goal(&self, target: Option<Amount>, question: &Question, percentages: &mut Percentages) -> Result<()> {
        let Some(amount) = self.threshold.or(target) else { return Ok(()) };
        percentages.check(&question.objective(percentages.sheet)?, amount)
    }

    pub fn question(&self, target: Option<Amount>) -> Result<Question> {
        let flag = (self.threshold.map(|it| Goal::Threshold(it.value)).or(target.map(|it| Goal::Target(it.value))))
            .or(self.minimize.then_some(Goal::Minimize))
            .or(self.maximize.then_some(Goal::Maximize));
        let unsaid = || {
            Error::input("say what is sought, with --minimize, --maximize or --threshold H").hint(
                "`suggest` also takes --target V, or objectives such as --objective yield:max --objective cost:min",
            )
        };
        let directed = |text: &String| {
            // Beside a flag, a lone objective is a column's name, whatever it ends in.
            let split = text.rsplit_once(':').filter(|_| flag.is_none() || self.objectives.len() > 1);
            match split.map(|(name, direction)| (name, direction.to_lowercase())) {
                Some((name, direction)) if ["max", "maximize", "maximise"].contains(&&*direction) => {
                    Ok((name.to_owned(), Goal::Maximize))
                }
                Some((name, direction)) if ["min", "minimize", "minimise"].contains(&&*direction) => {
                    Ok((name.to_owned(), Goal::Minimize))
                }
                _ => flag.map(|goal| (text.clone(), goal)).ok_or_else(unsaid),
            }
        };
        let mut objectives = self.objectives.iter().map(directed).collect::<Result<Vec<_>>>()?.into_iter();
        let (objective, goal) = objectives.next().unzip();
        Ok(Question {
            goal: goal.or(flag).ok_or_else(unsaid)?,
            objective,
            more: objectives.collect(),
            ignore: self.ignore.clone(),
            skips_incomplete: self.skip_incomplete,
            hints: Hints { categorical: self.categorical.clone(), log: self.log.clone(), linear: self.linear.clone() },
            protocol: self.protocol,
            note,
        })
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

/// A cell as JSON: null if it is empty, a number if it holds one, and otherwise text.
pub fn cell(cells: &Values, row: usize) -> Value {
    match (cells.text(row), cells.number(row)) {
        (text, _) if text.is_empty() => Value::Null,
        (_, Some(number)) if number.fract() == 0.0 && number.abs() < 1e15 => (number as i64).into(),
        (_, Some(number)) => number.into(),
        (text, None) => text.into(),
    }
}
