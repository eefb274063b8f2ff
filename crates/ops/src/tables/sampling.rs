//! How a mean over fixed problems would vary if its seeds were drawn anew.

use std::{collections::BTreeMap, num::NonZeroU16};

use calibo_base::{
    Result,
    table::{
        Table, Values,
        filter::{group_numbers, members},
    },
};
use calibo_core::numeric::{
    Seed,
    summary::{mean, quantiles},
};
use rand::seq::IndexedRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DRAWS: usize = 10_000;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sampling {
    /// The column that is drawn at random. Runs that agree in it are one unit, even on different problems, since they
    /// may share their random numbers.
    over: String,
    /// Adds `_range_low` and `_range_high`, between which 95% of the means of this many units would fall.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    range_of: Option<NonZeroU16>,
}

/// A group's rows, by stratum and then by unit.
type Strata = Vec<Vec<Vec<usize>>>;

impl Sampling {
    /// Adds to `summary`, which has a row for each of `groups`, the sampling error of each of `values`. Each
    /// combination of `balance` is a stratum.
    pub fn extend(
        &self,
        mut summary: Table,
        runs: &Table,
        groups: &[Vec<usize>],
        balance: &[String],
        values: &[&String],
    ) -> Result<Table> {
        let stratum_of_row = group_numbers(runs, balance)?;
        let unit_of_row = group_numbers(runs, std::slice::from_ref(&self.over))?;
        let strata = |rows: &Vec<usize>| -> Strata {
            divide(rows, &stratum_of_row).iter().map(|rows| divide(rows, &unit_of_row)).collect()
        };
        let groups: Vec<Strata> = groups.iter().map(strata).collect();
        for name in values {
            let cells = runs.numbers(name)?;
            let unit_means =
                |units: &Vec<Vec<usize>>| units.iter().map(|rows| mean(rows.iter().map(|&row| cells[row]))).collect();
            let samples: Vec<Vec<Vec<f64>>> =
                groups.iter().map(|strata| strata.iter().map(unit_means).collect()).collect();
            let error = |(strata, means): (&Strata, &Vec<Vec<f64>>)| clustered_error(strata, means, &unit_of_row);
            let errors = groups.iter().zip(&samples).map(error).collect();
            summary = summary.with(&format!("{name}_sampling_error"), Values::Numbers(errors))?;
            if let Some(size) = self.range_of {
                let (low, high) = samples.iter().map(|strata| range(strata, size.get()).into()).unzip();
                summary = summary.with(&format!("{name}_range_low"), Values::Numbers(low))?;
                summary = summary.with(&format!("{name}_range_high"), Values::Numbers(high))?;
            }
        }
        let fewest = |strata: &Strata| strata.iter().map(Vec::len).min().unwrap_or(0) as i64;
        summary.with("units", Values::Integers(groups.iter().map(fewest).collect()))
    }
}

/// Divides `rows` into those that have the same number.
pub(super) fn divide(rows: &[usize], number_of_row: &[usize]) -> Vec<Vec<usize>> {
    let places = members(&rows.iter().map(|&row| number_of_row[row]).collect::<Vec<_>>());
    let taken = places.into_iter().filter(|places| !places.is_empty());
    taken.map(|places| places.into_iter().map(|place| rows[place]).collect()).collect()
}

/// The standard error of the mean of the strata's means. A unit's deviations in all strata are added before they are
/// squared. If every stratum has every unit, this is the standard error of the units' means. It is NaN if a stratum has
/// only one unit.
pub(super) fn clustered_error(strata: &Strata, means: &[Vec<f64>], unit_of_row: &[usize]) -> f64 {
    let mut deviations = BTreeMap::<usize, f64>::new();
    for (units, means) in strata.iter().zip(means) {
        let (centre, count) = (mean(means.iter().copied()), means.len() as f64);
        for (rows, value) in units.iter().zip(means) {
            *deviations.entry(unit_of_row[rows[0]]).or_default() += (value - centre) / (count * (count - 1.0)).sqrt();
        }
    }
    deviations.values().map(|deviation| deviation * deviation).sum::<f64>().sqrt() / strata.len() as f64
}

/// Regret is skewed, so the range is found by drawing, and not from the error. It needs more units than it draws.
fn range(strata: &[Vec<f64>], size: u16) -> [f64; 2] {
    if strata.iter().any(|units| units.len() <= size.into()) {
        return [f64::NAN; 2];
    }
    let mut rng = Seed::of(["range"]).rng();
    let mut draw = |units: &Vec<f64>| mean((0..size).filter_map(|_| units.choose(&mut rng).copied()));
    quantiles((0..DRAWS).map(|_| mean(strata.iter().map(&mut draw))).collect(), [0.025, 0.975])
}
