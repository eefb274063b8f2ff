//! The operation `curves`.

use calibo_base::{
    Error, Result,
    component::Component,
    table::{Table, Values, filter::groups},
};
use calibo_core::numeric::summary::{linspace, max, mean_and_error, min, quantiles};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    study::steps::{self, RECORDS},
    table_files,
};

/// The centre and the spread of many runs, step by step.
///
/// Ports: `runs`*.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Curves {
    /// The axes to group the runs by, with one curve for each group. Runs that differ only in other axes are pooled.
    by: Vec<String>,
    /// The column for the x axis, which must rise. By default the rows are counted from 0, as `step`.
    x: Option<String>,
    /// The columns to follow. A run keeps its first value before it begins, and its last once it has ended.
    values: Vec<String>,
    /// The x at which the curves end. By default they end with the longest run.
    until: Option<f64>,
}

impl Component for Curves {
    const NAME: &'static str = "curves";
    const MODULE: &'static str = module_path!();
}

impl Operation for Curves {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("runs")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut axes = Table::default();
        let mut histories = Vec::new();
        let mut notes = Vec::new();
        for input in inputs.many("runs") {
            let is_trace = input.names().contains(&RECORDS);
            let table = if is_trace { steps::of_trace(input) } else { table_files::read(input) }?;
            let x = self
                .x
                .as_ref()
                .map_or_else(|| Ok((0..table.rows()).map(|row| row as f64).collect()), |x| table.numbers(x))?;
            notes.extend_from_slice(table.notes());
            // The trace of an optimiser has empty scores.
            let column =
                |name: &String| if is_trace { table.column(name).map(Values::numbers) } else { table.numbers(name) };
            histories.push((x, self.values.iter().map(column).collect::<Result<Vec<_>>>()?));
            axes.append(&Table::new(table_files::coordinate_columns(input.coordinates(), 1))?);
        }
        let reached = || histories.iter().flat_map(|(x, _)| x).copied();
        let from = min(reached());
        let to = self.until.unwrap_or_else(|| max(reached()));
        let is_count = reached().all(|x| x.fract() == 0.0) && to - from < 2.0 * POINTS as f64;
        let grid = linspace(from, to, if is_count { (to - from) as usize + 1 } else { POINTS });
        let mut curves = Table::default();
        for runs in groups(&axes, &self.by)? {
            let own = axes.only(&self.by)?.select(&runs[..1]);
            for ((column, measure), &at) in
                self.values.iter().enumerate().flat_map(|value| grid.iter().map(move |at| (value, at)))
            {
                let value = |&run: &usize| {
                    let (x, values) = &histories[run];
                    values[column].get(x.partition_point(|&x| x <= at).saturating_sub(1)).copied()
                };
                let values: Vec<f64> = runs.iter().filter_map(value).collect();
                if values.is_empty() {
                    return Err(Error::input("a run has no rows"));
                }
                let (mean, error) = mean_and_error(&values);
                let [lower, median, upper] = quantiles(values, [0.25, 0.5, 0.75]);
                let labels =
                    own.columns().map(|(name, cells)| (name, cells.text(0))).chain([("measure", measure.clone())]);
                let numbers = [
                    (self.x.as_deref().unwrap_or("step"), at),
                    ("mean", mean),
                    ("low", mean - error),
                    ("high", mean + error),
                    ("median", median),
                    ("lower_quartile", lower),
                    ("upper_quartile", upper),
                    ("runs", runs.len() as f64),
                ];
                curves.append(&table_files::row(labels, numbers)?);
            }
        }
        Ok(table_files::with_notes(table_files::write_csv(&curves)?, &notes))
    }
}

const POINTS: usize = 80;
