//! `reliability`: the mean calibration curve at the end of runs, and the band of a perfect model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formats::{tables, trace};
use crate::{
    calibration::{Allowance, Curve},
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::{Error, Result},
    numeric::summary::mean,
    table::{Table, filter::groups},
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reliability {
    /// The axes that make a curve of their own.
    by: Vec<String>,
    /// The one of them whose value for the band is `perfect`. The band is repeated for each value of the others.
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
        let (mut axes, mut curves, mut setting) = (Table::default(), Vec::new(), None);
        for input in inputs.many("traces") {
            let (trace, _) = trace::read(input)?;
            let last = trace.records.last().ok_or_else(|| Error::input("a run has no records"))?;
            curves.push(Curve::new(&last.score, &trace.levels));
            axes.append(&Table::new(tables::coordinate_columns(input.coordinates(), 1))?);
            if *setting.get_or_insert((last.score.points, trace.levels.clone())) != (last.score.points, trace.levels) {
                return Err(Error::input("the runs differ in their test sets' size, or in their levels"));
            }
        }
        let (points, levels) = setting.ok_or_else(|| Error::input("there are no runs"))?;
        let (gap, mut table, mut banded) =
            (Allowance::of_perfect_model(points, &levels).gap, Table::default(), Vec::new());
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
                table.append(&tables::row(
                    own.clone(),
                    [("p", p), ("observed", observed), ("low", f64::NAN), ("high", f64::NAN)],
                )?);
                if !banded.contains(&band) {
                    table.append(&tables::row(
                        band.clone(),
                        [("p", p), ("observed", p), ("low", (p - gap).max(0.0)), ("high", (p + gap).min(1.0))],
                    )?);
                }
            }
            banded.push(band);
        }
        tables::write_csv(&table)
    }
}
