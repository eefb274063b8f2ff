//! `calibo run`

use std::path::PathBuf;

use calibo_base::Result;
use calibo_core::search::{Metrics, PoolSearch, Start};
use clap::Args;

use super::{
    data::{Fitting, scores},
    output::Reply,
    project::Project,
};

#[derive(Args)]
pub struct Run {
    /// The candidates, with the objective to minimise
    pool: PathBuf,
    /// The table that the surrogate is scored on
    #[arg(long)]
    test: PathBuf,
    /// gp, de, rf, bnn-small, bnn, ert or FILE.py:FUNCTION
    #[arg(long)]
    surrogate: String,
    /// ei, ucb, ts, random or FILE.py:FUNCTION
    #[arg(long)]
    acquisition: String,
    /// How many rows to pick
    #[arg(long, value_name = "N", default_value_t = PoolSearch::default().steps)]
    iterations: usize,
    /// Start from the pool's first N rows [default: 10 at random]
    #[arg(long, value_name = "N")]
    start_rows: Option<usize>,
    #[command(flatten)]
    fitting: Fitting,
}

impl Run {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let surrogate = self.fitting.surrogate(project, &self.surrogate)?;
        let choice = self.fitting.protocol.completed(&self.acquisition.as_str().into());
        let acquisition = project.registries.methods.acquisitions.select(&choice)?.ready()?;
        let usual = PoolSearch::default();
        let search =
            PoolSearch { steps: self.iterations, start: self.start_rows.map_or(usual.start, Start::First), ..usual };
        let trace = search.run(
            &self.fitting.split(&self.pool, &self.test)?,
            &*surrogate,
            &*acquisition,
            self.fitting.seed(),
        )?;
        let picks: Vec<usize> = trace.records.iter().filter_map(|record| record.pick).map(|row| row + 1).collect();
        let metrics = Metrics::new(&trace, None);
        let listed = picks.iter().map(usize::to_string).collect::<Vec<_>>().join(" ");
        let mut reply = Reply::new(
            format!(
                "Picked rows (1 is the first of data): {listed}\n\n{}{}",
                scores(&metrics.named()),
                self.fitting.unit()
            ),
            metrics,
        )?;
        reply.json["picks"] = picks.into();
        Ok(reply)
    }
}
