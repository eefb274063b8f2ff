//! The operation `grid_statistics`.

use calibo_base::{Error, Result, component::Component, settings::require, table::Table};
use calibo_core::numeric::summary::{max, mean, mean_and_sd};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// How hard each tuning grid is, without running anything on it.
///
/// Ports: `grids`*.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GridStatistics {
    /// A name for each of the `grids`. The last column of a grid must be the accuracy.
    names: Vec<String>,
    /// As in `table_split`.
    pool: usize,
    /// As in `table_split`.
    test: usize,
    /// As in `bo`.
    start_rows: usize,
    /// As in `bo`.
    steps: usize,
    /// As in `bo`.
    record_start: bool,
}

impl Component for GridStatistics {
    const NAME: &'static str = "grid_statistics";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require("start_rows", self.start_rows > 0, "be at least 1")
    }
}

impl Operation for GridStatistics {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("grids")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        require("names", self.names.len() == inputs.many("grids").count(), "have a name for each of the grids")?;
        let mut whole = Table::default();
        for (name, input) in self.names.iter().zip(inputs.many("grids")) {
            let grid = table_files::read(input)?;
            let accuracies = grid.numbers(grid.names().last().unwrap_or_default())?;
            let (centre, sd) = mean_and_sd(accuracies.iter().copied());
            let best = max(accuracies.iter().copied());
            let regret = self.random_regret(accuracies).map_err(|error| error.context(input.label()))? / sd;
            let numbers =
                [("mean", 100.0 * centre), ("sd", 100.0 * sd), ("best", 100.0 * best), ("random_regret", regret)];
            whole.append(&table_files::row([("grid", name.clone())], numbers)?.noting(grid.notes().to_vec()));
        }
        let regret = mean(whole.numbers("random_regret")?);
        whole.append(&table_files::row([("grid", "Mean".to_owned())], [("random_regret", regret)])?);
        table_files::pass_on(&whole, whole.notes())
    }
}

impl GridStatistics {
    /// Random search's expected total regret. Its picks and the pool are both uniform samples of the grid, so each
    /// record's expected regret is the difference of two expected maxima.
    fn random_regret(&self, mut accuracies: Vec<f64>) -> Result<f64> {
        let rows = accuracies.len();
        let pool = if rows < self.pool.saturating_add(self.test) { rows.div_ceil(2) } else { self.pool };
        let picks = self.start_rows.saturating_add(self.steps);
        if picks > pool {
            let cause = format!("a pool of {pool} rows is too small for {picks} picks");
            return Err(Error::input(cause).hint("lower `steps`, or give a larger grid and `pool`"));
        }
        accuracies.sort_by(|a, b| b.total_cmp(a));
        let first = self.start_rows + usize::from(!self.record_start);
        let of_pool = expected_best(&accuracies, pool);
        Ok((first..=picks).map(|draws| of_pool - expected_best(&accuracies, draws)).sum())
    }
}

/// The expected maximum of `draws` values that are drawn without replacement.
fn expected_best(descending: &[f64], draws: usize) -> f64 {
    let mut best = descending[0];
    let mut all_missed = 1.0;
    for (rank, pair) in descending.windows(2).enumerate().take(descending.len() - draws) {
        all_missed *= 1.0 - draws as f64 / (descending.len() - rank) as f64;
        best -= all_missed * (pair[0] - pair[1]);
    }
    best
}

#[cfg(test)]
mod tests {
    use super::{GridStatistics, max, mean};

    #[test]
    fn the_regret_is_the_mean_over_every_order_of_the_rows() {
        let accuracies = [0.3, 0.9, 0.1, 0.9, 0.65, 0.8];
        // The pool is the first four rows of an order, and the picks are its first three.
        let pools = (0..6 * 6 * 6 * 6).map(|code| [code % 6, code / 6 % 6, code / 36 % 6, code / 216]);
        let pools = pools.filter(|rows| (1..4).all(|place| !rows[..place].contains(&rows[place])));
        for record_start in [true, false] {
            let total = |rows: [usize; 4]| {
                let best = |picks: usize| max(rows[..picks].iter().map(|&row| accuracies[row]));
                (if record_start { 1 } else { 2 }..=3).map(|picks| best(4) - best(picks)).sum::<f64>()
            };
            let settings = GridStatistics { names: vec![], pool: 4, test: 2, start_rows: 1, steps: 2, record_start };
            let exact = settings.random_regret(accuracies.to_vec()).unwrap();
            assert!((exact - mean(pools.clone().map(total))).abs() < 1e-12);
            assert!(settings.random_regret(accuracies[..4].to_vec()).is_err());
        }
    }
}
