//! The operation `refit`.

use calibo_base::{Result, component::Component, settings::within, table::Values};
use calibo_core::{
    numeric::{Seed, summary::mean_and_sd},
    stats::{Errors, Regression, resample::Resampler},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ols::Ols, summarise::Summarise};
use crate::table_files;

/// A regression on means of runs, with clustered errors, and the spread of its coefficients over resampled runs.
///
/// Ports: `runs`*.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refit {
    /// As for `summarise`.
    means: Summarise,
    /// As for `ols`.
    model: Ols,
    /// The column of the means that errors are clustered by.
    cluster: String,
    /// The columns that identify a unit to resample. Units are drawn anew within each combination of `within`.
    over: Vec<String>,
    within: Vec<String>,
    draws: usize,
}

impl Component for Refit {
    const NAME: &'static str = "refit";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.means.check().map_err(|error| error.under("means"))?;
        self.model.check().map_err(|error| error.under("model"))?;
        within("draws", self.draws, 2..=100_000)
    }
}

impl Operation for Refit {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("runs")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn rows_behind(&self, inputs: &Inputs, _: &[usize]) -> Result<Option<Vec<usize>>> {
        self.means.members(&table_files::gather(inputs, "runs", false)?.0).map(Some)
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let runs = table_files::gather(inputs, "runs", false)?.0;
        let (means, note) = self.means.of(&runs)?;
        let fit = self.model.fit(&means)?;
        let clustered = self.model.fit_with(&means, &Errors::Clustered(self.cluster.clone()))?;
        let resampler = Resampler::new(&runs, &self.over, &self.within)?;
        let mut rng = Seed::of(["refit"]).rng();
        let mut fits = Vec::new();
        let mut notes = [runs.notes(), &fit.warnings, &[note, fit.summary()]].concat();
        if resampler.fewest_units() < 2 {
            notes.push("Some problems have one run only, so there is no spread to resample.".into());
        }
        for _ in (0..self.draws).filter(|_| resampler.fewest_units() > 1) {
            let counts = resampler.draw(true, &mut rng);
            let rows: Vec<usize> =
                (0..runs.rows()).flat_map(|row| std::iter::repeat_n(row, counts[row] as usize)).collect();
            fits.push(self.model.fit(&self.means.of(&runs.select(&rows))?.0)?);
        }
        let spread = |term: usize| mean_and_sd(fits.iter().map(|fit: &Regression| fit.terms[term].coef)).1;
        let table = (clustered.table()?)
            .with("classical_std_err", fit.table()?.column("std_err")?.clone())?
            .with("resampled_sd", Values::Numbers((0..fit.terms.len()).map(spread).collect()))?
            .with("units", Values::Integers(vec![resampler.fewest_units() as i64; fit.terms.len()]))?;
        table_files::pass_on(&table, &notes)
    }
}
