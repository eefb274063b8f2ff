//! The operation `outcomes`.

use calibo_base::{Error, Result, component::Component, settings::positive, table::Table};
use calibo_core::numeric::summary::mean;
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// A row of coordinates and results for each campaign.
///
/// Ports: `runs`* (campaigns).
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outcomes {
    /// The error is averaged over costs from 0 to this. The error is 1 − F1 for a level set, and otherwise the regret.
    budget: f64,
    /// A campaign has arrived once its error stays at or below this. If it never does, its final cost is reported.
    target: f64,
}

impl Component for Outcomes {
    const NAME: &'static str = "outcomes";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("budget", self.budget)
    }
}

impl Operation for Outcomes {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("runs")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut outcomes = Table::default();
        for input in inputs.many("runs") {
            let run = table_files::read(input)?;
            let row = table_files::row([], self.of(&run)?)?;
            let cells = row.columns().map(|(name, values)| (name.to_owned(), values.clone()));
            outcomes.append(
                &Table::new(table_files::coordinate_columns(input.coordinates(), 1).chain(cells))?
                    .noting(run.notes().to_vec()),
            );
        }
        Ok(table_files::with_notes(table_files::write_csv(&outcomes)?, outcomes.notes()))
    }
}

impl Outcomes {
    fn of(&self, run: &Table) -> Result<Vec<(&'static str, f64)>> {
        let errors = match run.numbers("f1") {
            Ok(scores) => scores.iter().map(|f1| 1.0 - f1).collect(),
            Err(_) => run.numbers("epsilon")?,
        };
        let (costs, prices, rounds) = (run.numbers("cost")?, run.numbers("price")?, run.numbers("round")?);
        let last = run.rows().checked_sub(1).ok_or_else(|| Error::input("a campaign made no measurement"))?;
        // Each error holds from its measurement until the next one. The first error holds from a cost of zero.
        let from =
            |row: usize| if row == 0 { 0.0 } else { costs.get(row).map_or(self.budget, |cost| cost.min(self.budget)) };
        let area: f64 = (0..=last).map(|row| errors[row] * (from(row + 1) - from(row))).sum();
        let arrival = arrival(&errors, self.target);
        let quarter = run.rows().div_ceil(4);
        Ok(vec![
            ("error", errors[costs.partition_point(|&cost| cost <= self.budget).saturating_sub(1)]),
            ("mean_error", area / self.budget),
            ("arrived", f64::from(arrival.is_some())),
            ("cost_to_target", costs[arrival.unwrap_or(last)]),
            ("rounds_to_target", rounds[arrival.unwrap_or(last)]),
            ("measurements", run.rows() as f64),
            ("price_rise", mean(prices[run.rows() - quarter..].to_vec()) - mean(prices[..quarter].to_vec())),
        ])
    }
}

/// The first row from which every error is at most `target`, or `None` if the last error exceeds it.
pub fn arrival(errors: &[f64], target: f64) -> Option<usize> {
    Some(errors.iter().rposition(|&error| error > target).map_or(0, |row| row + 1)).filter(|&row| row < errors.len())
}
