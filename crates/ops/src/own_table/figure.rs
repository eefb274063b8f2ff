//! The fit along each input, with the measurements and the picks.

use calibo_base::{Result, settings, table::Table};
use calibo_core::{
    numeric::{
        Points,
        summary::{linspace, max, min},
    },
    problem::encoding::Kind,
    surrogate::Posterior,
};
use ndarray::{Array2, Axis};
use serde_json::json;

use super::sheet::Experiments;
use crate::{render::plot::Plot, table_files};

const MAX_INPUTS: usize = 12;
const MAX_DOTS: usize = 1000;
const POINTS: usize = 60;

/// Draws the fit along each input as SVG, holding the other inputs at their values in the row `through`.
pub fn draw(experiments: &Experiments, model: &dyn Posterior, picks: &[usize], through: usize) -> Result<String> {
    let Experiments { table, encoding, x, objective, .. } = experiments;
    let mut marks = Table::default();
    let mut panels = Vec::new();
    let picked = means_and_sds(model, x.select(Axis(0), picks))?;
    for (name, kind, input) in
        encoding.0.iter().filter_map(|(name, kind)| Some((name, kind, encoding.position(name)?))).take(MAX_INPUTS)
    {
        let cells = table.column(name)?;
        let is_log = matches!(kind, Kind::Log(_));
        let mut mark = |series: &str, label: String, at: f64, (mean, sd): (f64, f64)| {
            let texts = [("input", name.clone()), ("series", series.to_owned()), ("label", label)];
            table_files::row(texts, [("at", at), ("value", mean), ("low", mean - 2.0 * sd), ("high", mean + 2.0 * sd)])
                .map(|row| marks.append(&row))
        };
        let at = |row: usize| cells.number(row).unwrap_or(f64::NAN);
        if let &(Kind::Linear([low, high]) | Kind::Log([low, high])) = kind {
            let mut slice = x.select(Axis(0), &[through; POINTS]);
            let steps = linspace(min(x.column(input).to_vec()), max(x.column(input).to_vec()), POINTS);
            slice.column_mut(input).iter_mut().zip(steps).for_each(|(x, step)| *x = step);
            for (share, fit) in linspace(0.0, 1.0, POINTS).into_iter().zip(means_and_sds(model, slice)?) {
                mark(
                    "fit",
                    String::new(),
                    if is_log { low * libm::pow(high / low, share) } else { low + share * (high - low) },
                    fit,
                )?;
            }
        }
        experiments
            .measured()
            .take(MAX_DOTS)
            .try_for_each(|(row, value)| mark("measured", cells.text(row), at(row), (value, f64::NAN)))?;
        picks.iter().zip(&picked).try_for_each(|(&row, &fit)| mark("pick", cells.text(row), at(row), fit))?;
        let value = json!({ "column": "value", "label": objective });
        panels.push(match kind {
            Kind::Categorical(..) => json!({ "title": name, "where": { "input": name }, "rows": true, "x": value, "y": { "column": "label" }, "range": ["low", "high"] }),
            _ => json!({ "where": { "input": name }, "x": { "column": "at", "label": name, "log": is_log }, "y": value, "range": ["low", "high"] }),
        });
    }
    let legend = json!([
        { "of": "fit", "label": "Fit through the first pick, ± 2 SD", "colour": "blue" },
        { "of": "measured", "label": "Measured", "colour": "grey", "style": "dots" },
        { "of": "pick", "label": "Picks, ± 2 SD", "colour": "vermilion", "style": "dots" },
    ]);
    let plot: Plot = settings::parse(&json!({ "panels": panels, "series": "series", "legend": legend, "per_row": 2 }))?;
    plot.draw(&marks, "The fit along each input, with the measurements and the picks")
}

/// The mean and the SD of a measurement at each row of `x`.
pub fn means_and_sds(model: &dyn Posterior, x: Array2<f64>) -> Result<Vec<(f64, f64)>> {
    if x.is_empty() {
        return Ok(Vec::new());
    }
    let prediction = model.predict(&Points::new(x))?;
    Ok(prediction.mean.into_iter().zip(prediction.sd).collect())
}
