//! The study that replays a table: its sizes, and its TOML.

use serde_json::{Map, Value, json};

use crate::{
    cli::models,
    error::{Error, Result},
    problem::Goal,
    surrogate::sound_settings,
};

/// The first line of the TOML. A file that has lost it is someone's own, and is never replaced.
pub const MARK: &str =
    "# Written by `calibo compare`, which replaces it. Remove this line to make the study your own.\n";
const MOST_POOL: usize = 5000;
const MOST_LEVEL_SET_ROWS: usize = 2500;
const MOST_STEPS: usize = 50;

pub struct Study {
    pub title: String,
    /// What each column was taken for.
    pub columns: Vec<String>,
    pub goal: Goal,
    pub is_sound: bool,
    /// Rows and inputs.
    pub shape: (usize, usize),
    pub surrogates: Vec<(String, Value)>,
    pub acquisitions: Vec<String>,
    pub seeds: usize,
    pub steps: Option<usize>,
}

pub fn aim(goal: Goal, objective: &str) -> String {
    match goal {
        Goal::Minimize => format!("the lowest {objective}"),
        Goal::Maximize => format!("the highest {objective}"),
        Goal::Threshold(threshold) => format!("the rows with {objective} above {threshold}"),
    }
}

impl Study {
    pub fn toml(&self) -> Result<String> {
        let (rows, inputs) = self.shape;
        let (test, usual, stages) = match self.goal {
            Goal::Threshold(_) => (0, &["truvar", "lse", "straddle", "var"][..], include_str!("level_set.toml")),
            _ => ((rows / 3).min(MOST_POOL), &["ei", "ucb", "ts"][..], include_str!("optimum.toml")),
        };
        let pool = (rows - test).min(if test == 0 { MOST_LEVEL_SET_ROWS } else { MOST_POOL });
        let (start, steps) = ((pool / 10).clamp(3, 10), self.steps.unwrap_or((pool / 4).min(MOST_STEPS)));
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
        let rules = acquisitions
            .iter()
            .chain(&["random"])
            .map(|&name| (name.to_owned(), models::acquisition(name, self.is_sound)));
        let scored = if test > 0 { format!(", and is scored on {test} other rows") } else { String::new() };
        let extent = format!(
            "Each of {} seeds draws {pool} of the {rows} rows, starts from {start} at random, picks {steps} more{scored}.",
            self.seeds
        );
        let notes = [&[extent][..], &self.columns].concat();
        let literal = |text: &str| text.replace("${", "$${");
        let vars = json!({
            "title": literal(&self.title),
            "notes": notes.iter().map(|note| literal(note)).collect::<Vec<_>>(),
            "extent": notes[0],
            "seeds": self.seeds,
            "pool": pool,
            "test": test,
            "start": start,
            "steps": steps,
            "measurements": start + steps,
            "maximize": self.goal == Goal::Maximize,
            "threshold": self.goal.threshold().unwrap_or_default(),
            "is_sound": self.is_sound,
            "unit": if self.is_sound { "the objective's units" } else { "SDs of the objective" },
            "inputs": (1..=inputs).map(|input| format!("x{input}")).collect::<Vec<_>>(),
            "gp": if self.is_sound { sound_settings("gp") } else { json!({}) },
            "methods": [{ "surrogate": names, "acquisition": acquisitions }, { "surrogate": names.first(), "acquisition": "random" }],
            "acquisitions": acquisitions,
            "rule_names": ([&acquisitions[..], &["random"]].concat()),
            "models": self.surrogates.iter().cloned().collect::<Map<_, _>>(),
            "rules": rules.collect::<Map<_, _>>(),
        });
        let vars = toml::to_string(&json!({ "vars": vars }))
            .map_err(|cause| Error::failure(format!("cannot write the study: {cause}")))?;
        Ok(format!("{MARK}\n{vars}\n{stages}"))
    }
}
