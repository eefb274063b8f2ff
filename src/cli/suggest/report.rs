//! A round in words and as JSON: the picks, the best designs, the inputs that matter, and how far to trust the model.

use calibo_base::{
    Result,
    number::significant,
    table::{Table, Values},
};
use calibo_core::{
    problem::{Point, encoding::Kind},
    search::{FittedModel, Validation},
};
use calibo_sheet::{
    columns::State,
    experiments::Experiments,
    listing::{PREFIX, is_prediction},
    round::{Findings, Round},
};
use serde_json::{Map, Value, json};

use crate::cli::{
    inputs,
    output::{Reply, aligned, counted, note, number},
};

/// The most rows of the Pareto front, and the most inputs, that the text lists.
const MAX_LISTED: usize = 12;
/// The ends of a 90% interval, with the median between them.
const LEVELS: [f64; 3] = [0.05, 0.5, 0.95];

/// `listed` is the table of the picks, and `percentages` are the columns whose numbers have a % sign.
pub fn reply(findings: &Findings, listed: &Table, percentages: &[String]) -> Result<Reply> {
    let Round { experiments, optimizer, open, batch, picks, .. } = findings.round;
    if picks.len() < *batch {
        note(&format!("Stopped at {} of {batch}: no other candidate is left.", counted(picks.len(), "pick")));
    }
    let chance = optimizer.chance_of_improvement(picks)?;
    let json = json!({
        "method": optimizer.method_name(),
        "columns": inputs::describe(&experiments.encoding),
        "suggestions": described(findings, picks)?,
        "best": null,
        "chance_of_improvement": chance,
    });
    let mut reply = Reply::new(printed(listed), json)?;
    let measured = experiments.count(|state| matches!(state, State::Measured(_)));
    let [failed, pending] = [State::Failed, State::Pending].map(|wanted| experiments.count(|state| state == wanted));
    let source = match optimizer.space().is_open() {
        true => "within the ranges and levels".to_owned(),
        false => format!("from {}", counted(*open, "candidate")),
    };
    reply.text += &format!("{measured} measured, {failed} failed, {pending} pending; chosen {source}.\n");
    match experiments.objectives[0].goal.threshold() {
        Some(threshold) => {
            let above = findings.rows_above(threshold, note)?;
            let rows = counted(above.len(), "row");
            reply.text += &format!("Classed as above {threshold}: {rows} of the sheet; --json lists them.\n");
            reply.json["above"] = above.into_iter().map(|row| row + 1).collect();
        }
        None if experiments.objectives.len() > 1 => front(&mut reply, findings.round, percentages),
        None => best(&mut reply, findings, percentages)?,
    }
    if let Some(chance) = chance {
        let these = if picks.len() == 1 { "this pick" } else { "one of these picks" };
        reply.text += &format!("The chance that {these} beats the best so far is {:.0}%.\n", 100.0 * chance);
    }
    for (name, model) in experiments.outcomes.iter().zip(&findings.models) {
        let Some(model) = model else { continue };
        outliers(&mut reply, experiments, name, model, percentages);
        trust(&mut reply, name, model)?;
    }
    Ok(reply)
}

/// The table without its empty columns, and with a number for each pick.
fn printed(table: &Table) -> String {
    let columns = || table.columns().filter(|(_, cells)| (0..table.rows()).any(|row| !cells.text(row).is_empty()));
    let cell = |name: &str, cells: &Values, row: usize| {
        cells.number(row).filter(|_| is_prediction(name)).map_or_else(|| cells.text(row), number)
    };
    let short =
        |name: &str| name.strip_prefix(PREFIX).filter(|it| table.column(it).is_err()).unwrap_or(name).to_owned();
    let names = columns().map(|(name, _)| short(name)).chain(["pick".to_owned()]).collect();
    let cells = |row: usize| columns().map(move |(name, cells)| cell(name, cells, row));
    let rows = (0..table.rows()).map(|row| cells(row).chain([(row + 1).to_string()]).collect());
    if table.rows() == 0 { String::new() } else { aligned(&Vec::from_iter([names].into_iter().chain(rows))) + "\n" }
}

/// Each point's row, line, values and predictions. Labels stay text, even if they look like numbers.
fn described(findings: &Findings, points: &[Point]) -> Result<Vec<Value>> {
    let experiments @ Experiments { sheet, outcomes, encoding, .. } = &findings.round.experiments;
    let table = experiments.cells(points)?;
    let is_label =
        |name: &str| encoding.0.iter().any(|(other, kind)| other == name && matches!(kind, Kind::Categorical(..)));
    let describe = |(place, point): (usize, &Point)| {
        let value = |(name, cells): (&str, &Values)| {
            (name.to_owned(), if is_label(name) { cells.text(place).into() } else { inputs::cell(cells, place) })
        };
        let values: Map<String, Value> = table.columns().filter(|(name, _)| *name != outcomes[0]).map(value).collect();
        let row = experiments.row_of(point);
        let line = row.and_then(|row| sheet.line(row));
        json!({ "row": row.map(|row| row + 1), "line": line, "values": values, "mean": null, "sd": null })
    };
    let mut described: Vec<Value> = points.iter().enumerate().map(describe).collect();
    for (name, model) in outcomes.iter().zip(&findings.models) {
        let Some(model) = model else { continue };
        let prediction = model.predict_at(points)?;
        let quantiles = model.quantiles_at(points, &LEVELS)?;
        let moments = prediction.mean.into_iter().zip(prediction.sd);
        for ((point, (mean, sd)), own) in described.iter_mut().zip(moments).zip(quantiles.outer_iter()) {
            point["predictions"][name] =
                json!({ "mean": mean, "sd": sd, "median": own[1], "interval": [own[0], own[2]] });
            if *name == outcomes[0] {
                (point["mean"], point["sd"]) = (mean.into(), sd.into());
            }
        }
    }
    Ok(described)
}

fn best(reply: &mut Reply, findings: &Findings, percentages: &[String]) -> Result<()> {
    let Round { experiments, recommended, has_requirements, .. } = findings.round;
    if let Some((point, value)) = findings.round.best()? {
        let name = &experiments.outcomes[0];
        let among = if *has_requirements { " that meets the requirements" } else { "" };
        reply.text += &format!(
            "Best so far{among}: {}, {}.\n",
            result(name, value, percentages),
            whereabouts(experiments, &point)
        );
        reply.json["best"] = described(findings, &[point])?.remove(0);
        reply.json["best"]["objective"] = value.into();
    }
    let Some(model) = &findings.models[0] else { return Ok(()) };
    for (field, title, point) in [
        ("best_by_mean", "Best measured design by the model", model.best_design()?),
        ("best_predicted", "Best prediction", recommended.clone()),
    ] {
        let Some(point) = point else { continue };
        let quantiles = model.quantiles_at(std::slice::from_ref(&point), &LEVELS)?;
        let [low, median, high] = [0, 1, 2].map(|level| significant(quantiles[[0, level]], 4));
        reply.text +=
            &format!("{title}: {median} (90% interval {low} to {high}), {}.\n", whereabouts(experiments, &point));
        reply.json[field] = described(findings, &[point])?.remove(0);
    }
    Ok(())
}

fn whereabouts(experiments: &Experiments, point: &Point) -> String {
    let Some(row) = experiments.row_of(point) else {
        let settings = point.values().map(|(name, value)| format!("{name} = {value}"));
        return format!("at {}", Vec::from_iter(settings).join(", "));
    };
    let line = experiments.sheet.line(row).map_or(String::new(), |line| format!(" (line {line})"));
    format!("in row {}{line}", row + 1)
}

fn front(reply: &mut Reply, Round { experiments, optimizer, .. }: &Round, percentages: &[String]) {
    let front = optimizer.best();
    let rows = front.iter().filter_map(|(point, _)| experiments.row_of(point));
    reply.json["pareto"] = rows.map(|row| row + 1).collect();
    let more = if front.len() > MAX_LISTED { "; --json lists them all" } else { "" };
    reply.text += &format!("The Pareto front has {}{more}.\n", counted(front.len(), "row"));
    for (point, values) in front.iter().take(MAX_LISTED) {
        let named = experiments.outcomes.iter().zip(values).map(|(name, &value)| result(name, value, percentages));
        reply.text += &format!("  {}, {}\n", Vec::from_iter(named).join(", "), whereabouts(experiments, point));
    }
}

fn result(name: &String, value: f64, percentages: &[String]) -> String {
    format!("{name} = {}{}", Values::Numbers(vec![value]).text(0), if percentages.contains(name) { "%" } else { "" })
}

fn outliers(reply: &mut Reply, experiments: &Experiments, name: &String, model: &FittedModel, percentages: &[String]) {
    let outliers = model.outliers();
    let rows = outliers.iter().filter_map(|(point, _)| experiments.row_of(point));
    reply.json["models"][name]["outliers"] = rows.map(|row| row + 1).collect();
    for (point, value) in outliers.iter().take(MAX_LISTED) {
        let (result, place) = (result(name, *value, percentages), whereabouts(experiments, point));
        reply.text +=
            &format!("The model leaves out {result}, {place}, which is far from what the other rows predict.\n");
    }
    if outliers.len() > MAX_LISTED {
        reply.text += &format!("It leaves out {} in all; --json lists them.\n", counted(outliers.len(), "row"));
    }
}

/// Says how well the model of the outcome `name` predicts, and which inputs it rests on.
fn trust(reply: &mut Reply, name: &str, model: &FittedModel) -> Result<()> {
    let importance = model.importance()?;
    reply.json["models"][name]["importance"] =
        importance.iter().map(|(input, share)| json!({ "input": input, "share": share })).collect();
    let Some(&Validation { count, coverage, r_squared, widening, .. }) = model.validation() else {
        note(&format!(
            "Too few designs are measured to check the model of `{name}`, so take its predictions as a guess."
        ));
        return Ok(());
    };
    reply.json["models"][name]["validation"] =
        json!({ "count": count, "coverage": coverage, "r_squared": r_squared, "widening": widening });
    let widened = if widening > 1.005 { format!(" Its SDs are widened by {widening:.2}.") } else { String::new() };
    reply.text += &format!(
        "Cross-validation of {name}: R² is {r_squared:.2}, and the 90% intervals held for {:.0}% of {count}.{widened}\n",
        100.0 * coverage
    );
    if r_squared <= 0.0 {
        note(&format!(
            "Warning: the model predicts `{name}` no better than the mean does, so the picks are little better than \
             random. More measurements may help, or an input that is missing, or --log."
        ));
    } else if importance.len() > 1 {
        let shares = importance.iter().take(MAX_LISTED).map(|(input, share)| format!("{input} {:.0}%", 100.0 * share));
        reply.text += &format!("Inputs that matter for {name}: {}.\n", Vec::from_iter(shares).join(", "));
    }
    Ok(())
}
