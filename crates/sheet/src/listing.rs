//! A round as tables: its picks, every row with its predictions, and the sheet for the next round.

use calibo_base::{
    Result,
    table::{Table, Values},
};
use calibo_core::{problem::encoding::Kind, search::FittedModel, surrogate::Prediction};

use crate::{
    experiments::Experiments,
    round::{Findings, Round},
};

/// The name of each column that is added here starts with this, so that none is mistaken for one of the user's.
pub const PREFIX: &str = "calibo_";
const ROUND: &str = "calibo_round";

/// Whether `name` is that of a column of predictions that was added here.
pub fn is_prediction(name: &str) -> bool {
    name.starts_with("calibo_predicted_")
}

/// The round in which each row was picked. It is 0 for a row that the user entered.
pub struct Rounds(pub Vec<u32>);

impl Rounds {
    /// The number of the round that is being planned.
    pub fn next(&self) -> u32 {
        self.0.iter().max().map_or(1, |last| last.saturating_add(1))
    }
}

/// Takes out the columns that `suggest` itself has added, so that a file that it wrote can be filled in and given back.
pub fn without_own_columns(sheet: Table) -> (Table, Rounds) {
    let rounds = sheet.column(ROUND).map_or_else(|_| vec![0.0; sheet.rows()], Values::numbers);
    let is_own = |name: &str| is_prediction(name) || [ROUND, "calibo_row", "calibo_line"].contains(&name);
    let others = Vec::from_iter(sheet.names().filter(|name| !is_own(name)).map(str::to_owned));
    (sheet.keep_columns(&others), Rounds(rounds.into_iter().map(|round| round as u32).collect()))
}

/// The inputs whose values are labels, even if they look like numbers.
pub fn labels(Experiments { encoding, .. }: &Experiments) -> Vec<String> {
    encoding.0.iter().filter(|(_, kind)| matches!(kind, Kind::Categorical(..))).map(|(name, _)| name.clone()).collect()
}

/// Adds a mean and an SD for each outcome that has a model. Those of the later outcomes have their names.
fn with_predictions(
    mut table: Table,
    findings: &Findings,
    predict: impl Fn(&FittedModel) -> Result<Prediction>,
) -> Result<Table> {
    let Experiments { outcomes, .. } = &findings.round.experiments;
    for (name, model) in outcomes.iter().zip(&findings.models) {
        let Some(Prediction { mean, sd, .. }) = model.as_ref().map(&predict).transpose()? else { continue };
        let suffix = if *name == outcomes[0] { String::new() } else { format!("_{name}") };
        for (kind, values) in [("mean", mean), ("sd", sd)] {
            table = table.with(&format!("{PREFIX}predicted_{kind}{suffix}"), Values::Numbers(values))?;
        }
    }
    Ok(table)
}

/// Each pick's row and line if it has them, all the sheet's columns, and the predictions.
pub fn of_picks(findings: &Findings) -> Result<Table> {
    let Round { experiments, picks, .. } = findings.round;
    let place = |name: &str, of: &dyn Fn(usize) -> Option<f64>| {
        let places: Vec<f64> =
            picks.iter().map(|pick| experiments.row_of(pick).and_then(of).unwrap_or(f64::NAN)).collect();
        let is_known = picks.is_empty() || places.iter().any(|place| !place.is_nan());
        is_known.then(|| (format!("{PREFIX}{name}"), Values::Numbers(places)))
    };
    let line = |row: usize| experiments.sheet.line(row).map(|line| line as f64);
    let places = [place("row", &|row| Some((row + 1) as f64)), place("line", &line)];
    let cells = experiments.cells(picks)?;
    // A candidate from R has NA where its results will go.
    let blanked = |(name, cells): (&str, &Values)| {
        let is_result = experiments.outcomes.iter().any(|outcome| outcome == name);
        (name.to_owned(), if is_result { Values::Numbers(cells.numbers()) } else { cells.clone() })
    };
    let table = Table::new(places.into_iter().flatten().chain(cells.columns().map(blanked)))?;
    with_predictions(table, findings, |model| model.predict_at(picks))
}

/// The usable rows of the sheet, with their predictions.
pub fn of_every_row(findings: &Findings) -> Result<Table> {
    let Experiments { sheet, rows, .. } = &findings.round.experiments;
    with_predictions(sheet.select(rows), findings, |model| model.predict_candidates(&Vec::from_iter(0..rows.len())))
}

/// The cells that mark the picks as pending in the round `number`, and the sheet's row for each pick. Picks that the
/// sheet lacks get their settings too, and rows after its last.
pub fn marks(Round { experiments, picks, .. }: &Round, number: u32) -> Result<(Table, Vec<usize>)> {
    let mut added = experiments.sheet.rows()..;
    let rows = picks.iter().filter_map(|pick| experiments.row_of(pick).or_else(|| added.next())).collect();
    let mut cells = Table::default();
    for pick in picks {
        let settings = pick.values().filter(|_| experiments.row_of(pick).is_none());
        let pending = experiments.objectives.iter().map(|objective| (objective.name.as_str(), "pending"));
        let texts = settings.chain(pending).map(|(name, text)| (name, Values::Texts(vec![text.to_owned()])));
        cells.append(&Table::new(texts.chain([(ROUND, Values::Integers(vec![number.into()]))]))?);
    }
    Ok((cells, rows))
}
