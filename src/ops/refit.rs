//! `refit`: a regression on means of runs, with clustered errors, and the spread of its coefficients over resampled runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{formats::tables, ols::Ols, summarise::Summarise};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    numeric::{Seed, summary::mean_and_sd},
    settings::within,
    stats::{Errors, Regression, resample::Resampler},
    table::Values,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refit {
    /// As for `summarise`.
    means: Summarise,
    /// As for `ols`.
    model: Ols,
    /// The column of the means that errors are clustered by.
    cluster: String,
    /// The runs' values of `over` are drawn anew within each combination of `within`.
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

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let runs = tables::gather(inputs, "runs", false)?.0;
        let (means, note) = self.means.of(&runs)?;
        let (fit, clustered) =
            (self.model.fit(&means)?, self.model.fit_with(&means, &Errors::Clustered(self.cluster.clone()))?);
        let (resampler, mut rng, mut fits) =
            (Resampler::new(&runs, &self.over, &self.within)?, Seed::of(["refit"]).rng(), Vec::new());
        let mut notes = [runs.notes(), &fit.warnings, &[note, clustered.summary()]].concat();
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
            .with("resampled_sd", Values::Numbers((0..fit.terms.len()).map(spread).collect()))?;
        tables::pass_on(&table, &notes)
    }
}
