//! The operation `reliability`.

use calibo_base::{
    Error, Result,
    component::Component,
    table::{Table, filter::groups},
};
use calibo_core::{
    calibration::{Allowance, Curve},
    numeric::summary::mean,
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trace;
use crate::table_files;

/// The mean calibration curve at the end of runs, and the band of a perfect model.
///
/// Ports: `traces`*.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reliability {
    /// The axes to group the runs by. Each combination of their values gets one curve.
    by: Vec<String>,
    /// The axis of `by` that has the value `perfect` in the band's rows. The band is repeated across the other axes.
    series: String,
}

impl Component for Reliability {
    const NAME: &'static str = "reliability";
    const MODULE: &'static str = module_path!();
}

impl Operation for Reliability {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("traces")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut axes = Table::default();
        let mut curves = Vec::new();
        let mut setting = None;
        for input in inputs.many("traces") {
            let (trace, _) = trace::read(input)?;
            let last = trace.records.last().ok_or_else(|| Error::input("a run has no records"))?;
            curves.push(Curve::new(&last.score, &trace.levels));
            axes.append(&Table::new(table_files::coordinate_columns(input.coordinates(), 1))?);
            if *setting.get_or_insert((last.score.points, trace.levels.clone())) != (last.score.points, trace.levels) {
                return Err(Error::input("the runs differ in their test sets' size, or in their levels"));
            }
        }
        let (points, levels) = setting.ok_or_else(|| Error::input("there are no runs"))?;
        let gap = Allowance::of_perfect_model(points, &levels).gap;
        let mut table = Table::default();
        let mut banded = Vec::new();
        for runs in groups(&axes, &self.by)? {
            let own = self
                .by
                .iter()
                .map(|name| Ok((name.as_str(), axes.column(name)?.text(runs[0]))))
                .collect::<Result<Vec<_>>>()?;
            let band: Vec<_> = own
                .iter()
                .map(|(name, cell)| (*name, if *name == self.series { "perfect".to_owned() } else { cell.clone() }))
                .collect();
            for (level, &p) in levels.probabilities().iter().enumerate() {
                let observed = mean(runs.iter().map(|&run| curves[run].points()[level].1));
                table.append(&table_files::row(
                    own.clone(),
                    [("p", p), ("observed", observed), ("low", f64::NAN), ("high", f64::NAN)],
                )?);
                if !banded.contains(&band) {
                    table.append(&table_files::row(
                        band.clone(),
                        [("p", p), ("observed", p), ("low", (p - gap).max(0.0)), ("high", (p + gap).min(1.0))],
                    )?);
                }
            }
            banded.push(band);
        }
        table_files::write_csv(&table)
    }
}
