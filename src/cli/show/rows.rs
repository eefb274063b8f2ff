//! `show --where`: from some rows of a table back to the rows and the runs that they come from.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use calibo_base::{
    Error, Result,
    table::{Table, filter::Filter},
};
use calibo_engine::{
    commands::derived::Derived,
    plan::{Plan, Source, TaskId},
    survey::Survey,
};
use calibo_ops::table_files;
use serde_json::{Value, json};

use super::contents::spell_table;
use crate::cli::output::{Reply, counted};

/// What one stage contributes.
#[derive(Default)]
struct Share {
    rows: Table,
    /// The number of rows in the tables that `rows` come from.
    out_of: usize,
    /// Its tasks at which the trail ends.
    runs: BTreeSet<TaskId>,
}

pub fn behind(survey: &Survey, id: TaskId, conditions: &[String], most: usize) -> Result<Reply> {
    let (plan, mut derived) = (survey.results.plan, Derived::new(survey));
    let absent = || Error::input(format!("{} has no table that is up to date", plan.name(id)));
    let first = table(&mut derived, id)?.ok_or_else(|| absent().hint("`status` says what `repro` would run"))?;
    let rows = filter(&first, conditions)?.rows(&first)?;
    if rows.is_empty() {
        return Err(
            Error::input(format!("no row has {}", conditions.join(" and "))).hint("`show` alone prints the rows")
        );
    }
    let mut pending = BTreeMap::from([(id, BTreeSet::from_iter(rows))]);
    let mut shares = BTreeMap::<usize, Share>::new();
    // A task's inputs have smaller ids, so each is reached only once all that it feeds has been.
    while let Some((id, rows)) = pending.pop_last() {
        let Some(whole) = table(&mut derived, id)? else { continue };
        let (task, rows) = (&plan.tasks[id], Vec::from_iter(rows));
        let (chosen, share) = (whole.select(&rows), shares.entry(task.stage).or_default());
        share.rows.append(&chosen);
        share.out_of += whole.rows();
        let traced = derived.with_inputs(id, |operation, inputs| {
            let Some(behind) = operation.rows_behind(inputs, &rows)? else { return Ok(None) };
            let lengths = inputs.many(&task.inputs[0].port).map(|input| Ok(table_files::read(input)?.rows()));
            Ok(Some((behind, lengths.collect::<Result<Vec<_>>>()?)))
        })?;
        if let Some((behind, lengths)) = traced.flatten() {
            let (behind, mut start) = (BTreeSet::from_iter(behind), 0);
            for (source, length) in task.inputs[0].sources.iter().zip(lengths) {
                let own = Vec::from_iter(behind.range(start..start + length).map(|row| row - start));
                if let (Source::Task(input), false) = (source, own.is_empty()) {
                    pending.entry(*input).or_default().extend(own);
                }
                start += length;
            }
        } else if !survey.results.is_pinned(id) {
            let mut is_named = naming(plan, &chosen);
            for input in task.upstream() {
                match if task.shared.is_derivation { table(&mut derived, input)? } else { None } {
                    Some(all) => pending.entry(input).or_default().extend(0..all.rows()),
                    None => {
                        shares.entry(plan.tasks[input].stage).or_default().runs.extend(is_named(input).then_some(input))
                    }
                }
            }
        }
    }
    reply(plan, &shares, most)
}

fn table(derived: &mut Derived, id: TaskId) -> Result<Option<Table>> {
    Ok(derived.output(id)?.and_then(|output| table_files::read(&output).ok()))
}

/// A row must have one of the given values in each column that is named.
fn filter(table: &Table, conditions: &[String]) -> Result<Filter> {
    let mut allowed = BTreeMap::<String, Vec<Value>>::new();
    for text in conditions {
        let malformed =
            || Error::input(format!("`{text}` names no value")).hint("write COLUMN=VALUE, as in surrogate=GP");
        let (column, value) = text.split_once('=').ok_or_else(malformed)?;
        let (column, value) = (column.trim(), value.trim());
        // `1.0` means the number, unless a cell is spelt so.
        let number =
            value.parse::<f64>().ok().filter(|_| table.texts(column).is_ok_and(|all| all.iter().all(|it| it != value)));
        allowed.entry(column.to_owned()).or_default().push(number.map_or(value.into(), Value::from));
    }
    Ok(Filter::One(allowed.into_iter().map(|(column, values)| (column, values.into())).collect()))
}

/// Whether one of `rows` has a task's coordinates, on the axes that are among its columns.
fn naming<'a>(plan: &'a Plan, rows: &'a Table) -> impl FnMut(TaskId) -> bool + 'a {
    let mut known = BTreeMap::<Vec<String>, HashSet<Vec<String>>>::new();
    move |id| {
        let own = table_files::coordinate_columns(&plan.tasks[id].coordinates, 1);
        let (axes, cells): (Vec<String>, Vec<String>) =
            own.filter(|(axis, _)| rows.names().any(|name| name == axis)).map(|(axis, it)| (axis, it.text(0))).unzip();
        let of_rows = |axes: &Vec<String>| {
            let columns = Vec::from_iter(axes.iter().flat_map(|axis| rows.column(axis)));
            (0..rows.rows()).map(|row| columns.iter().map(|cells| cells.text(row)).collect()).collect()
        };
        known.entry(axes).or_insert_with_key(of_rows).contains(&cells)
    }
}

fn reply(plan: &Plan, shares: &BTreeMap<usize, Share>, most: usize) -> Result<Reply> {
    let (mut text, mut steps) = (String::new(), Vec::new());
    for (&stage, Share { rows, out_of, runs }) in shares.iter().rev().filter(|(_, it)| it.out_of + it.runs.len() > 0) {
        let (name, operation) = (&plan.stages[stage].name, &plan.stages[stage].operation);
        let runs = Vec::from_iter(runs.iter().map(|&id| plan.name(id)));
        let mut step = json!({ "stage": name, "operation": operation, "runs": runs });
        if *out_of > 0 {
            text += &format!("{name} ({operation}): {} of {}\n", rows.rows(), counted(*out_of, "row"));
            let spelt = spell_table(rows, most, &mut step);
            // The rows of a `concat` are those of the next stage.
            text += if operation == "concat" && !steps.is_empty() { "\n" } else { &spelt };
        }
        if !runs.is_empty() {
            text += &format!("{name} ({operation}): {}\n", counted(runs.len(), "task"));
            text.extend(runs.iter().take(most).map(|run| format!("{run}\n")));
            text += if runs.len() > most { "… --rows N prints more, and --json all.\n\n" } else { "\n" };
        }
        steps.push(step);
    }
    Reply::new(text.trim_end().to_owned() + "\n", json!({ "behind": steps }))
}
