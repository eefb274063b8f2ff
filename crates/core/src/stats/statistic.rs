//! The numbers that claims are about, as functions of how often each run is counted.

use std::collections::BTreeSet;

use calibo_base::{
    Error, Result,
    table::{
        Table,
        filter::{Filter, group_numbers, groups, members},
    },
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::correlation::{pearson, residuals};
use crate::numeric::summary::{log_slope, min};

/// One number that sums up a table of runs.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Statistic {
    /// One group's centre, minus the lowest centre of some others.
    Difference(Contrast),
    /// One group's centre, divided by the lowest centre of some others.
    Ratio(Contrast),
    /// Pearson's r of the means of `x` and `y` in the groups `by`, perhaps with the factor `given` partialled out.
    Correlation {
        /// One column.
        x: String,
        /// The other.
        y: String,
        /// The columns that form the groups.
        by: Vec<String>,
        /// A column of levels.
        given: Option<String>,
    },
    /// The slope of the mean of `y` against `x`, both in logs.
    Slope {
        /// The column that varies.
        x: String,
        /// The column that responds.
        y: String,
    },
}

/// A group of runs, and the groups that it is set against.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Contrast {
    value: String,
    of: Filter,
    /// The groups to compare with. If there are none, the statistic is the centre itself.
    against: Vec<Filter>,
    /// Whether the centre is the median rather than the mean.
    #[serde(default)]
    median: bool,
}

/// Computes a statistic from the number of times that each row is counted.
pub(super) type Estimator = Box<dyn Fn(&[f64]) -> f64>;

impl Statistic {
    /// The rows that the statistic uses. A contrast keeps only the `units` that occur on every side.
    pub(super) fn paired(&self, table: &Table, units: &[String]) -> Result<Vec<usize>> {
        let (Self::Difference(contrast) | Self::Ratio(contrast)) = self else { return Ok((0..table.rows()).collect()) };
        let unit_of_row = group_numbers(table, units)?;
        let sides = contrast.sides(table)?;
        let units_of = |rows: &Vec<usize>| rows.iter().map(|&row| unit_of_row[row]).collect::<BTreeSet<_>>();
        let shared = sides.iter().map(units_of).reduce(|a, b| &a & &b).unwrap_or_default();
        let rows: BTreeSet<usize> =
            sides.concat().into_iter().filter(|&row| shared.contains(&unit_of_row[row])).collect();
        Ok(Vec::from_iter(rows))
    }

    /// Within a group, each combination of the `balance` columns weighs the same.
    pub(super) fn estimator(&self, table: &Table, balance: &[String]) -> Result<Estimator> {
        let cell_of_row = group_numbers(table, balance)?;
        let samples = |groups: &[Vec<usize>], column: &str| {
            let values = table.numbers(column)?;
            Ok::<_, Error>(groups.iter().map(|rows| Sample::new(rows, &values, &cell_of_row)).collect::<Vec<_>>())
        };
        let means =
            |samples: &[Sample], counts: &[f64]| samples.iter().map(|sample| sample.mean(counts)).collect::<Vec<_>>();
        Ok(match self {
            Self::Difference(contrast) | Self::Ratio(contrast) => {
                let sides = samples(&contrast.sides(table)?, &contrast.value)?;
                let is_ratio = matches!(self, Self::Ratio(_));
                let centre = if contrast.median { Sample::median } else { Sample::mean };
                Box::new(move |counts| {
                    let own = centre(&sides[0], counts);
                    let rival = min(sides[1..].iter().map(|side| centre(side, counts)));
                    match sides.len() {
                        1 => own,
                        _ if is_ratio => own / rival,
                        // Rounding error from summing equal runs in a different order must not count as a difference.
                        _ if (own - rival).abs() <= 1e-12 * own.abs() => 0.0,
                        _ => own - rival,
                    }
                })
            }
            Self::Correlation { x, y, by, given } => {
                let rows = groups(table, by)?;
                let x = samples(&rows, x)?;
                let y = samples(&rows, y)?;
                let level_of_row = group_numbers(table, given.as_slice())?;
                let levels = members(&rows.iter().map(|rows| level_of_row[rows[0]]).collect::<Vec<_>>());
                Box::new(move |counts| {
                    let weights: Vec<f64> = rows
                        .iter()
                        .map(|rows| rows.iter().map(|&row| counts[row]).sum::<f64>() / rows.len() as f64)
                        .collect();
                    let [x, y] = [&x, &y].map(|samples| residuals(means(samples, counts), &weights, &levels));
                    pearson(&x, &y, &weights)
                })
            }
            Self::Slope { x, y } => {
                let rows = groups(table, std::slice::from_ref(x))?;
                let (x, y) = (samples(&rows, x)?, samples(&rows, y)?);
                Box::new(move |counts| log_slope(&means(&x, counts), &means(&y, counts)))
            }
        })
    }
}

impl Contrast {
    fn sides(&self, table: &Table) -> Result<Vec<Vec<usize>>> {
        let sides =
            [&self.of].into_iter().chain(&self.against).map(|side| side.rows(table)).collect::<Result<Vec<_>>>()?;
        if sides.iter().any(Vec::is_empty) {
            return Err(Error::input("a side of the contrast has no runs, or none in common with the others")
                .hint("check `of` and `against` against the runs' values"));
        }
        Ok(sides)
    }
}

/// Rows in order of value, each with its value and its weight.
struct Sample(Vec<(usize, f64, f64)>);

impl Sample {
    fn new(rows: &[usize], values: &[f64], cell_of_row: &[usize]) -> Self {
        let cells = members(&rows.iter().map(|&row| cell_of_row[row]).collect::<Vec<_>>());
        let weighted = |&row: &usize| (row, values[row], (cells[cell_of_row[row]].len() as f64).recip());
        let mut entries: Vec<_> = rows.iter().map(weighted).collect();
        entries.sort_by(|a, b| a.1.total_cmp(&b.1));
        Self(entries)
    }

    fn weighted<'a>(&'a self, counts: &'a [f64]) -> impl Iterator<Item = (f64, f64)> + Clone + 'a {
        self.0.iter().map(|&(row, value, weight)| (value, weight * counts[row])).filter(|&(_, weight)| weight > 0.0)
    }

    /// The weighted mean. It is zero if no row is counted, in which case the group has no weight either.
    fn mean(&self, counts: &[f64]) -> f64 {
        let (sum, total) = self
            .weighted(counts)
            .fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + weight * value, total + weight));
        if total > 0.0 { sum / total } else { 0.0 }
    }

    fn median(&self, counts: &[f64]) -> f64 {
        let total: f64 = self.weighted(counts).map(|(_, weight)| weight).sum();
        let past = |share: f64| {
            let mut below = 0.0;
            let found = self.weighted(counts).find(|(_, weight)| {
                below += weight;
                below > share * total
            });
            found.map_or(f64::NAN, |(value, _)| value)
        };
        0.5 * (past(0.5 - 1e-9) + past(0.5 + 1e-9))
    }
}
