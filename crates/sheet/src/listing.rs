//! A round as tables: its picks, every row with its predictions, and the sheet for the next round.

use calibo_base::{
    Result,
    table::{Table, Values},
};
use calibo_core::{problem::Point, search::FittedModel, surrogate::Prediction};

use crate::{
    columns::Note,
    experiments::Experiments,
    round::{Findings, Round},
};

/// Whether `name` is that of a column of predictions that was added here.
pub fn is_prediction(name: &str) -> bool {
    ["predicted_mean", "predicted_sd"].iter().any(|start| name.trim_start_matches("calibo_").starts_with(start))
}

/// Drops the columns that `suggest` itself has added, so that a file that it wrote can be filled in and given back.
pub fn without_predictions(sheet: Table, note: Note) -> Table {
    if sheet.names().filter(|name| is_prediction(name)).count() < 2 {
        return sheet;
    }
    let is_ours = |name: &str| is_prediction(name) || ["row", "line"].contains(&name.trim_start_matches("calibo_"));
    let (ours, own): (Vec<String>, Vec<String>) = sheet.names().map(str::to_owned).partition(|name| is_ours(name));
    note(&format!("Left out, since `suggest` wrote them: {}.", ours.join(", ")));
    sheet.keep_columns(&own)
}

/// A name for one of our columns that none of the sheet's has.
fn free_name(sheet: &Table, name: &str) -> String {
    if sheet.column(name).is_ok() { format!("calibo_{name}") } else { name.to_owned() }
}

/// Adds a mean and an SD for each outcome that has a model. Those of the later outcomes have their names.
fn with_predictions(
    mut table: Table,
    findings: &Findings,
    predict: impl Fn(&FittedModel) -> Result<Prediction>,
) -> Result<Table> {
    let Experiments { sheet, outcomes, .. } = &findings.round.experiments;
    for (name, model) in outcomes.iter().zip(&findings.models) {
        let Some(Prediction { mean, sd, .. }) = model.as_ref().map(&predict).transpose()? else { continue };
        let suffix = if *name == outcomes[0] { String::new() } else { format!("_{name}") };
        for (kind, values) in [("mean", mean), ("sd", sd)] {
            table = table.with(&free_name(sheet, &format!("predicted_{kind}{suffix}")), Values::Numbers(values))?;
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
        is_known.then(|| (free_name(&experiments.sheet, name), Values::Numbers(places)))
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

/// The sheet with the picks marked as pending. Picks that it lacks are added at its end.
pub fn next_sheet(Round { experiments, picks, .. }: &Round) -> Result<Table> {
    let mut sheet = experiments.sheet.clone();
    let made: Vec<Point> = picks.iter().filter(|pick| experiments.row_of(pick).is_none()).cloned().collect();
    sheet.append(&experiments.cells(&made)?);
    let rows = picks.iter().filter_map(|pick| experiments.row_of(pick)).chain(experiments.sheet.rows()..sheet.rows());
    for objective in &experiments.objectives {
        let mut cells = sheet.texts(&objective.name)?;
        rows.clone().for_each(|row| cells[row] = "pending".into());
        sheet = sheet.with(&objective.name, Values::Texts(cells))?;
    }
    Ok(sheet)
}
