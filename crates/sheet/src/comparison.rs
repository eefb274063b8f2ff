//! The study that `compare` writes, which replays several methods on the measured rows of a table.

use std::cmp::Ordering;

use calibo_base::{Error, Result, table::Table};
use calibo_core::{
    numeric::summary::mean,
    problem::{Goal, encoding::Encoding, logged_matrix},
    protocol::Protocol,
    search::Objective,
};
use ndarray::{Array1, Array2, Axis, concatenate};
use serde_json::{Map, Value, json};

use crate::columns::{Question, State, complete, states};

const MARK: &str = "# Written by `calibo compare`, which replaces this file unless you have edited it.\n";
/// Where the study reads its table from.
pub const TABLE_FILE: &str = "data/table.npy";
const MIN_ROWS: usize = 30;
const MIN_DESIGNS: usize = 6;
const MAX_POOL: usize = 5000;
const MAX_LEVEL_SET_ROWS: usize = 2500;
const MAX_STEPS: usize = 50;

pub struct Comparison {
    pub question: Question,
    /// The name of each surrogate, and the choice that selects it before any protocol applies.
    pub surrogates: Vec<(String, Value)>,
    pub acquisitions: Vec<String>,
    pub seeds: usize,
    pub steps: Option<usize>,
}

/// What a study's folder must hold.
pub struct Study {
    /// The text of its main file.
    pub toml: String,
    /// The array for [`TABLE_FILE`]: a row for each design, with the objective last.
    pub designs: Array2<f64>,
    /// How each column was encoded.
    pub encoding: Encoding,
}

impl Comparison {
    /// A study of `table`, with `name` in its title.
    pub fn study(&self, table: Table, name: &str) -> Result<Study> {
        let question = &self.question;
        let objectives = question.objectives(&table)?;
        let [Objective { name: objective, is_log, .. }] = &objectives[..] else {
            return Err(Error::input("`compare` takes one objective").hint("run it for each, and --ignore the others"));
        };
        let rows = self.measured_rows(&table, objective)?;
        let table = table.keep(&rows);
        let inputs = question.inputs(&table, std::slice::from_ref(objective))?;
        (question.note)(&format!(
            "The inputs are `{}`. If one of them is a result or a remark, say --ignore.",
            inputs.join("`, `")
        ));
        question.check_filled(&table.only(&inputs)?)?;
        let hints = question.hints(&table, &inputs, &objectives)?;
        let encoding = question.encoding(&table, &inputs, &hints)?;
        Question::check_names(&table, &encoding, &hints)?;
        question.check_labels(&table, &encoding, |_, _| false)?;
        let rows = complete(&table, &encoding.used(), question.note)?;
        let table = table.keep(&rows);
        let y = table.numbers(objective)?;
        self.check(&y, objective).map_err(|error| table.blame(error, None))?;
        let column = std::slice::from_ref(objective);
        let y = logged_matrix(&table, column, if *is_log { column } else { &[] })?.column(0).to_vec();
        let (x, y) = self.design_means(encoding.matrix(&table)?, y).map_err(|error| table.blame(error, None))?;
        let aim = match question.goal.threshold() {
            Some(threshold) => format!("the rows with {objective} above {threshold}"),
            None => format!("the {} {objective}", if question.goal == Goal::Minimize { "lowest" } else { "highest" }),
        };
        let toml = self.toml(&format!("Which method finds {aim} in {name}?"), &encoding, x.dim(), *is_log)?;
        Ok(Study { toml, designs: concatenate![Axis(1), x, Array1::from(y).insert_axis(Axis(1))], encoding })
    }

    /// The measured rows. Failed, pending and candidate rows are skipped, so the same sheet can serve `suggest` too.
    fn measured_rows(&self, table: &Table, objective: &str) -> Result<Vec<usize>> {
        let states = states(table, objective)?;
        let rows: Vec<usize> = (0..table.rows()).filter(|&row| matches!(states[row], State::Measured(_))).collect();
        let others = table.rows() - rows.len();
        if others > 0 {
            (self.question.note)(&format!(
                "{others} of {} rows have no `{objective}`, and are left out.",
                table.rows()
            ));
        }
        Ok(rows)
    }

    /// One row for each design, with the mean of its replicates. Otherwise a replicate in the pool would give away its
    /// twin in the test set, and regret would be measured against the luckiest measurement.
    fn design_means(&self, x: Array2<f64>, y: Vec<f64>) -> Result<(Array2<f64>, Vec<f64>)> {
        let mut order = Vec::from_iter(0..y.len());
        order.sort_by(|&a, &b| x.row(a).iter().partial_cmp(x.row(b)).unwrap_or(Ordering::Equal));
        let mut designs: Vec<&[usize]> = order.chunk_by(|&a, &b| x.row(a) == x.row(b)).collect();
        let count = designs.len();
        if count == y.len() {
            return Ok((x, y));
        } else if count < MIN_DESIGNS {
            return Err(Error::input(format!(
                "{count} different designs are too few to replay; it takes {MIN_DESIGNS}"
            ))
            .hint("`suggest` works with any number"));
        }
        (self.question.note)(&format!("The {} rows hold {count} designs. Each counts once, with its mean.", y.len()));
        designs.sort_by_key(|rows| rows[0]);
        let firsts: Vec<usize> = designs.iter().map(|rows| rows[0]).collect();
        Ok((x.select(Axis(0), &firsts), designs.iter().map(|rows| mean(rows.iter().map(|&row| y[row]))).collect()))
    }

    fn check(&self, y: &[f64], objective: &str) -> Result<()> {
        let is_one_sided = |threshold: &f64| y.iter().all(|y| y > threshold) || y.iter().all(|y| y <= threshold);
        if y.len() < MIN_ROWS {
            Err(Error::input(format!("{} measured rows are too few to replay; it takes {MIN_ROWS}", y.len()))
                .hint("`suggest` works with any number"))
        } else if y.iter().all(|&value| value == y[0]) {
            Err(Error::input(format!("`{objective}` is constant, so there is nothing to seek"))
                .hint("name another --objective"))
        } else if let Some(threshold) = self.question.goal.threshold().filter(is_one_sided) {
            Err(Error::input(format!("every `{objective}` lies on one side of {threshold}"))
                .hint("choose a --threshold within its range"))
        } else {
            Ok(())
        }
    }

    fn toml(&self, title: &str, encoding: &Encoding, (rows, inputs): (usize, usize), is_log: bool) -> Result<String> {
        let Question { goal, protocol, .. } = self.question;
        let is_sound = protocol == Protocol::Sound;
        let (test, usual, stages) = match goal {
            Goal::Threshold(_) => (0, &["truvar", "lse", "straddle", "var"][..], include_str!("level_set.toml")),
            _ => ((rows / 3).min(MAX_POOL), &["ei", "ucb", "ts"][..], include_str!("optimum.toml")),
        };
        let pool = (rows - test).min(if test == 0 { MAX_LEVEL_SET_ROWS } else { MAX_POOL });
        let start = (pool / 10).clamp(3, 10);
        let steps = self.steps.unwrap_or((pool / 4).min(MAX_STEPS));
        if start + steps > pool {
            let cause = format!("a pool of {pool} rows is too small for {start} starting rows and {steps} picks");
            return Err(Error::input(cause)
                .hint(format!("no row is picked twice, so give at most --iterations {}", pool - start)));
        }
        let mut acquisitions: Vec<&str> =
            self.acquisitions.iter().map(String::as_str).filter(|&name| name != "random").collect();
        if acquisitions.is_empty() {
            acquisitions = usual.to_vec();
        }
        let names: Vec<&String> = self.surrogates.iter().map(|(name, _)| name).collect();
        let models = self.surrogates.iter().map(|(name, choice)| (name.clone(), protocol.surrogate(choice.clone())));
        let rules =
            acquisitions.iter().chain(&["random"]).map(|&name| (name.to_owned(), protocol.completed(&name.into())));
        let scored = if test > 0 { format!(", and is scored on {test} other rows") } else { String::new() };
        let extent = format!(
            "Each of {} seeds draws {pool} of the {rows} rows, starts from {start} at random, picks {steps} more{scored}.",
            self.seeds
        );
        let columns = encoding.0.iter().map(|(name, kind)| format!("{name}: {kind}."));
        let notes: Vec<String> = [extent].into_iter().chain(columns).collect();
        let literal = |text: &str| text.replace("${", "$${");
        let vars = json!({
            "title": literal(title),
            "notes": notes.iter().map(|note| literal(note)).collect::<Vec<_>>(),
            "extent": notes[0],
            "seeds": self.seeds,
            "pool": pool,
            "test": test,
            "start": start,
            "steps": steps,
            "measurements": start + steps,
            "maximize": goal == Goal::Maximize,
            "threshold": goal.threshold().map_or(0.0, |threshold| if is_log { libm::log(threshold) } else { threshold }),
            "is_sound": is_sound,
            "unit": match (is_sound, is_log) {
                (true, false) => "the objective's units",
                (true, true) => "the objective's natural logarithm",
                (false, false) => "SDs of the objective",
                (false, true) => "SDs of the objective's logarithm",
            },
            "inputs": (1..=inputs).map(|input| format!("x{input}")).collect::<Vec<_>>(),
            "gp": protocol.settings("gp"),
            "methods": [{ "surrogate": names, "acquisition": acquisitions }, { "surrogate": names.first(), "acquisition": "random" }],
            "acquisitions": acquisitions,
            "rule_names": ([&acquisitions[..], &["random"]].concat()),
            "models": models.collect::<Map<_, _>>(),
            "rules": rules.collect::<Map<_, _>>(),
        });
        let vars = toml::to_string(&json!({ "vars": vars }))
            .map_err(|cause| Error::failure(format!("cannot write the study: {cause}")))?;
        Ok(format!("{MARK}\n{vars}\n{stages}"))
    }
}
