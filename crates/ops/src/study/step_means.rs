//! The operation `step_means`.

use std::collections::BTreeMap;

use calibo_base::{
    Result,
    component::Component,
    table::{Table, Values},
};
use calibo_engine::{
    coordinates::Coordinates,
    operation::{Artifact, Inputs, Operation, Port},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::step_sums::{self, Group};
use crate::table_files;

/// Mean regret and calibration error by step, and the mean calibration curve, from `step_sums`.
///
/// Ports: `sums`*.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepMeans {
    /// The axes that get a curve each. Within a curve, each combination of the sums' other axes weighs the same.
    by: Vec<String>,
}

impl Component for StepMeans {
    const NAME: &'static str = "step_means";
    const MODULE: &'static str = module_path!();
}

impl Operation for StepMeans {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("sums")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut curves = BTreeMap::<Coordinates, BTreeMap<Coordinates, Vec<Group>>>::new();
        for input in inputs.many("sums") {
            for group in step_sums::read(input)? {
                let strata = curves.entry(step_sums::only(&group.axes, &self.by)?).or_default();
                strata.entry(group.axes.clone()).or_default().push(group);
            }
        }
        let mut table = Table::default();
        for (axes, strata) in curves {
            let strata: Vec<Vec<Group>> = strata.into_values().collect();
            for (measure, name) in ["regret", "calibration_mse", "curve"].into_iter().enumerate() {
                table.append(&curve(&axes, &strata, measure, name)?);
            }
        }
        table_files::write_csv(&table)
    }
}

/// The mean of the strata's means, and one standard error on each side of it.
fn curve(axes: &Coordinates, strata: &[Vec<Group>], measure: usize, name: &str) -> Result<Table> {
    let places = |group: &Group| match name {
        "curve" => group.levels.clone(),
        _ => (group.first_step..).take(group.series[measure].sums.values().len()).map(|step| step as f64).collect(),
    };
    let x = places(&strata[0][0]);
    if strata.iter().flatten().any(|group| places(group) != x) {
        return Err(step_sums::unlike(axes));
    }
    let weight = (strata.len() as f64).recip();
    let mut means = vec![0.0; x.len()];
    let mut variances = vec![0.0; x.len()];
    for stratum in strata {
        for (place, (mean, variance)) in pooled(stratum, measure, x.len()).enumerate() {
            means[place] += weight * mean;
            variances[place] += weight * weight * variance;
        }
    }
    // The sums hold three digits, so more than four would only be noise.
    let edge = |sign: f64| {
        let exact = means.iter().zip(&variances).map(|(mean, variance)| match sign {
            0.0 => *mean,
            _ => mean + sign * variance.sqrt(),
        });
        Values::Numbers(exact.map(|value| format!("{value:.3e}").parse().unwrap_or(value)).collect())
    };
    let runs: usize = strata.iter().flatten().map(|group| group.runs).sum();
    let columns = [
        ("measure", Values::Texts(vec![name.to_owned(); x.len()])),
        ("x", Values::Numbers(x.clone())),
        ("mean", edge(0.0)),
        ("low", edge(-1.0)),
        ("high", edge(1.0)),
        ("runs", Values::Integers(vec![runs as i64; x.len()])),
    ];
    Table::new(table_files::coordinate_columns(axes, x.len()).chain(columns.map(|(name, cells)| (name.into(), cells))))
}

/// At each place, the mean over all runs of `groups` and that mean's variance, which is NaN for a single run. The
/// groups are merged as by Chan, Golub and LeVeque (1979).
fn pooled(groups: &[Group], measure: usize, places: usize) -> impl Iterator<Item = (f64, f64)> {
    let mut moments = vec![(0.0, 0.0); places];
    let mut count = 0.0;
    for group in groups {
        let runs = group.runs as f64;
        let added = group.series[measure].sums.values().into_iter().zip(group.series[measure].squares.values());
        for ((mean, squares), (sum, more_squares)) in moments.iter_mut().zip(added) {
            let gap = sum / runs - *mean;
            *mean += gap * runs / (count + runs);
            *squares += more_squares + gap * gap * count * runs / (count + runs);
        }
        count += runs;
    }
    moments.into_iter().map(move |(mean, squares)| (mean, squares / (count - 1.0) / count))
}
