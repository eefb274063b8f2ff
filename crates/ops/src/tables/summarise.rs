//! The operation `summarise`.

use std::collections::{BTreeMap, BTreeSet};

use calibo_base::{
    Error, Result,
    component::Component,
    settings::require,
    table::{
        Table, Values,
        filter::{Filter, groups},
    },
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{labels::Label, sampling::Sampling};
use crate::table_files;

/// Means and standard errors of runs, by group.
///
/// Ports: `runs`*.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Summarise {
    by: Vec<Factor>,
    /// Runs to leave out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    except: Option<Filter>,
    /// The columns to average.
    values: Vec<String>,
    /// More columns to average, such as those that a variable lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more_values: Vec<String>,
    /// Within a group, each combination of these columns weighs the same, however many runs it has.
    #[serde(default)]
    balance: Vec<String>,
    /// Whether to add the columns `_low` and `_high`, which hold each mean minus and plus its error, for a plot.
    #[serde(default)]
    ends: bool,
    /// Adds the columns `_sampling_error`, which leave out the spread between the combinations of `balance`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sampling: Option<Sampling>,
}

impl Component for Summarise {
    const NAME: &'static str = "summarise";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require("by", !self.by.is_empty(), "name at least one column")
    }
}

impl Operation for Summarise {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("runs")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn rows_behind(&self, inputs: &Inputs, rows: &[usize]) -> Result<Option<Vec<usize>>> {
        let (runs, sources) = self.labelled(&table_files::gather(inputs, "runs", false)?.0)?;
        let grouped = groups(&runs, &self.factor_names())?;
        Ok(Some(rows.iter().flat_map(|&row| &grouped[row]).map(|&run| sources[run]).collect()))
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let runs = table_files::gather(inputs, "runs", false)?.0;
        let (summary, note) = self.of(&runs)?;
        table_files::pass_on(&summary, &[runs.notes(), &[note]].concat())
    }
}

impl Summarise {
    /// Returns the summary, and a note on how many runs, problems and seeds it covers.
    pub fn of(&self, all: &Table) -> Result<(Table, String)> {
        let (runs, sources) = self.labelled(all)?;
        let names = self.factor_names();
        let factors = runs.only(&names)?;
        let grouped = groups(&runs, &names)?;
        let mut weights = vec![1.0; runs.rows()];
        for rows in groups(&runs, &[&names[..], &self.balance].concat())?.iter().filter(|_| !self.balance.is_empty()) {
            rows.iter().for_each(|&row| weights[row] = (rows.len() as f64).recip());
        }
        let mut summary = factors.select(&grouped.iter().map(|rows| rows[0]).collect::<Vec<_>>());
        let averaged: Vec<&String> = self.values.iter().chain(&self.more_values).collect();
        for name in &averaged {
            let values = measured(&runs, name, &grouped)?;
            let (means, errors): (Vec<f64>, Vec<f64>) =
                grouped.iter().map(|rows| mean_and_error(rows, &values, &weights)).unzip();
            for (end, sign) in [("low", -1.0), ("high", 1.0)].into_iter().filter(|_| self.ends) {
                let ends = means.iter().zip(&errors).map(|(mean, error)| mean + sign * error);
                summary = summary.with(&format!("{name}_{end}"), Values::Numbers(ends.collect()))?;
            }
            summary =
                summary.with(name, Values::Numbers(means))?.with(&format!("{name}_se"), Values::Numbers(errors))?;
        }
        let counts = Values::Integers(grouped.iter().map(|rows| rows.len() as i64).collect());
        summary = summary.with("runs", counts)?;
        if let Some(sampling) = &self.sampling {
            summary = sampling.extend(summary, &runs, &grouped, &self.balance, &averaged)?;
        }
        Ok((summary, extent(&runs, BTreeSet::from_iter(sources).len())))
    }

    /// The runs that join any group.
    pub fn members(&self, all: &Table) -> Result<Vec<usize>> {
        Ok(self.labelled(all)?.1)
    }

    fn factor_names(&self) -> Vec<String> {
        self.by.iter().map(|factor| factor.column.clone()).collect()
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Factor {
    column: String,
    /// The groups, in order. A run joins every group that lists its value. By default each value is its own group.
    levels: Option<Vec<Label>>,
    /// Whether a value that no level lists is a group too, after the others.
    #[serde(default)]
    others: bool,
}

impl Summarise {
    /// Returns a row for each run and each group that it joins, sorted by group, and where each stands in `all`.
    fn labelled(&self, all: &Table) -> Result<(Table, Vec<usize>)> {
        let left_out = self.except.as_ref().map(|except| except.rows(all)).transpose()?.unwrap_or_default();
        let kept = (0..all.rows()).filter(|row| left_out.binary_search(row).is_err());
        let mut members: Vec<(Vec<(usize, String)>, usize)> = kept.map(|row| (Vec::new(), row)).collect();
        for Factor { column, levels, others } in &self.by {
            let cells = all.texts(column)?;
            let mut joined = Vec::new();
            for (path, row) in members {
                let mut steps: Vec<(usize, String)> = match levels {
                    Some(levels) => levels
                        .iter()
                        .enumerate()
                        .filter(|(_, level)| level.covers(&cells[row]))
                        .map(|(rank, level)| (rank, level.label.clone()))
                        .collect(),
                    None => vec![(0, cells[row].clone())],
                };
                if steps.is_empty() && *others {
                    steps.push((usize::MAX, cells[row].clone()));
                }
                joined.extend(steps.into_iter().map(|step| ([&path[..], &[step]].concat(), row)));
            }
            members = joined;
        }
        if members.is_empty() {
            return Err(Error::input("no run falls in any group")
                .hint("check `except`, and the `of` of each level, against the runs' values"));
        }
        members.sort_by_cached_key(|(path, _)| path.iter().map(|(rank, _)| *rank).collect::<Vec<_>>());
        let rows: Vec<usize> = members.iter().map(|(_, row)| *row).collect();
        let mut runs = all.select(&rows);
        for (index, factor) in self.by.iter().enumerate().filter(|(_, factor)| factor.levels.is_some()) {
            runs = runs
                .with(&factor.column, Values::Texts(members.iter().map(|(path, _)| path[index].1.clone()).collect()))?;
        }
        Ok((runs, rows))
    }
}

/// A column of numbers. A group may lack them all, as an optimiser lacks a calibration error, but not only some.
pub(super) fn measured(runs: &Table, name: &str, groups: &[Vec<usize>]) -> Result<Vec<f64>> {
    let cells = runs.column(name)?;
    let is_partial = |rows: &&Vec<usize>| {
        rows.iter().any(|&row| cells.number(row).is_none()) && !rows.iter().all(|&row| cells.is_missing(row))
    };
    groups.iter().filter(is_partial).try_for_each(|rows| runs.select(rows).numbers(name).map(drop))?;
    Ok(cells.numbers())
}

/// The weighted mean and its standard error, which is s/√n for equal weights and NaN for a single run.
fn mean_and_error(rows: &[usize], values: &[f64], weights: &[f64]) -> (f64, f64) {
    let total: f64 = rows.iter().map(|&row| weights[row]).sum();
    let average = |term: &dyn Fn(usize) -> f64| rows.iter().map(|&row| weights[row] * term(row)).sum::<f64>() / total;
    let mean = average(&|row| values[row]);
    let concentration = average(&|row| weights[row]) / total;
    let variance = average(&|row| (values[row] - mean) * (values[row] - mean)) / (1.0 - concentration);
    (mean, if rows.len() > 1 { (variance * concentration).sqrt() } else { f64::NAN })
}

/// How many runs, problems and seeds stand behind a table.
fn extent(runs: &Table, count: usize) -> String {
    const MAX_NAMED: usize = 8;
    let Ok(names) = runs.texts("problem") else { return format!("From {count} runs.") };
    let dims = runs.texts("dim").unwrap_or_else(|_| names.clone());
    let seeds = runs.texts("seed").unwrap_or_default();
    let mut cases: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
    for (row, case) in names.iter().zip(dims).enumerate() {
        cases.entry(case).or_default().extend(seeds.get(row));
    }
    let sizes = || cases.values().map(BTreeSet::len);
    let each = if cases.len() == 1 { "" } else { " each" };
    let seeds = match (sizes().min().unwrap_or(0), sizes().max().unwrap_or(0)) {
        (_, 0) => String::new(),
        (1, 1) => format!(" with 1 seed{each}"),
        (fewest, most) if fewest == most => format!(" with {most} seeds{each}"),
        (fewest, most) => format!(" with {fewest} to {most} seeds each"),
    };
    let names = BTreeSet::from_iter(names.iter().map(String::as_str));
    let which = if names.len() <= MAX_NAMED {
        format!(": {}", Vec::from_iter(names).join(", "))
    } else {
        format!(", under {} names", names.len())
    };
    format!("From {count} runs on {} problem{}{seeds}{which}.", cases.len(), if cases.len() == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::mean_and_error;

    #[test]
    fn equal_weights_give_the_textbook_standard_error() {
        let (mean, error) = mean_and_error(&[0, 1, 2, 3], &[1.0, 2.0, 3.0, 6.0], &[0.25; 4]);
        assert!((mean - 3.0).abs() < 1e-15 && (error - (14.0f64 / 3.0 / 4.0).sqrt()).abs() < 1e-15);
    }
}
