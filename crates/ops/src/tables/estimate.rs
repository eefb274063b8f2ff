//! The operation `estimate`.

use std::collections::BTreeMap;

use calibo_base::{Result, component::Component, table::filter::Filter};
use calibo_core::stats::{bootstrap::Bootstrap, statistic::Statistic};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

/// A statistic of runs with its bootstrap interval, and the verdict on a claim about it.
///
/// Ports: `runs`*.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Estimation {
    /// Columns of text that the row begins with.
    #[serde(default)]
    labels: BTreeMap<String, String>,
    /// The runs that it looks at.
    #[serde(default, rename = "where")]
    only: Filter,
    statistic: Statistic,
    bootstrap: Bootstrap,
    /// The region in which the claim says that the statistic lies. Without it there is no verdict.
    region: Option<Region>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Region {
    above: Option<f64>,
    below: Option<f64>,
}

impl Component for Estimation {
    const NAME: &'static str = "estimate";
    const MODULE: &'static str = module_path!();
}

impl Operation for Estimation {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("runs")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn rows_behind(&self, inputs: &Inputs, _: &[usize]) -> Result<Option<Vec<usize>>> {
        let all = table_files::gather(inputs, "runs", true)?.0;
        let kept = self.only.rows(&all)?;
        Ok(Some(self.bootstrap.rows(&all.select(&kept), &self.statistic)?.into_iter().map(|row| kept[row]).collect()))
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let runs = self.only.apply(&table_files::gather(inputs, "runs", true)?.0)?;
        let estimate = self.bootstrap.estimate(&runs, &self.statistic)?;
        let [low, high] = estimate.interval.unwrap_or([f64::NAN; 2]);
        let claim = self
            .region
            .as_ref()
            .map(|region| [("region", region.words()), ("verdict", region.verdict(low, high).to_owned())]);
        let labels =
            self.labels.iter().map(|(name, text)| (name.as_str(), text.clone())).chain(claim.into_iter().flatten());
        let numbers = [
            ("estimate", estimate.value),
            ("low", low),
            ("high", high),
            ("units", estimate.units as f64),
            ("sd", estimate.sd),
        ];
        table_files::pass_on(&table_files::row(labels, numbers)?, runs.notes())
    }
}

impl Region {
    fn words(&self) -> String {
        let bound = |word: &str, bound: Option<f64>| bound.map(|bound| format!("{word} {bound}").replace('-', "−"));
        bound("above", self.above).into_iter().chain(bound("below", self.below)).collect::<Vec<_>>().join(", ")
    }

    /// Judges the claim by the interval. A missing interval has NaN at both ends, which gives "undecided".
    fn verdict(&self, low: f64, high: f64) -> &'static str {
        let (above, below) = (self.above.unwrap_or(f64::NEG_INFINITY), self.below.unwrap_or(f64::INFINITY));
        if low > above && high < below {
            "holds"
        } else if high <= above || low >= below {
            "doesn't hold"
        } else {
            "undecided"
        }
    }
}
