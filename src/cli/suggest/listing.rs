//! The tables that `suggest` prints and writes.

use calibo_base::{
    Result,
    table::{Table, Values},
};
use calibo_core::{problem::Point, search::FittedModel, surrogate::Prediction};
use calibo_ops::own_table::sheet::Experiments;

use super::findings::Findings;
use crate::cli::output::{aligned, note, number};

fn is_prediction(name: &str) -> bool {
    ["predicted_mean", "predicted_sd"].iter().any(|start| name.trim_start_matches("calibo_").starts_with(start))
}

/// Drops the columns that `suggest` itself has added, so that a file that it wrote can be filled in and given back.
pub fn without_predictions(sheet: Table) -> Table {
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
    let Experiments { sheet, outcomes, .. } = findings.experiments;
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
pub fn of_picks(findings: &Findings, picks: &[Point]) -> Result<Table> {
    let experiments = findings.experiments;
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
    let Experiments { sheet, rows, .. } = findings.experiments;
    with_predictions(sheet.select(rows), findings, |model| model.predict_candidates(&Vec::from_iter(0..rows.len())))
}

/// The sheet with the picks marked as pending. Picks that it lacks are added at its end.
pub fn next_sheet(experiments: &Experiments, picks: &[Point]) -> Result<Table> {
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

/// The table without its empty columns.
pub fn printed(table: &Table) -> String {
    let columns = || table.columns().filter(|(_, cells)| (0..table.rows()).any(|row| !cells.text(row).is_empty()));
    let cell = |name: &str, cells: &Values, row: usize| {
        cells.number(row).filter(|_| is_prediction(name)).map_or_else(|| cells.text(row), number)
    };
    let names = columns().map(|(name, _)| name.to_owned()).collect();
    let rows = (0..table.rows()).map(|row| columns().map(|(name, cells)| cell(name, cells, row)).collect());
    if table.rows() == 0 { String::new() } else { aligned(&Vec::from_iter([names].into_iter().chain(rows))) + "\n" }
}
