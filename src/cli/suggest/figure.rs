//! The fit along each input, with the measurements and the picks.

use ndarray::Axis;
use serde_json::json;

use super::{choice::Model, sheet::Experiments};
use crate::{
    error::Result,
    numeric::{
        Points,
        summary::{linspace, max, min},
    },
    ops::formats::tables,
    problem::encoding::Kind,
    report::figures::plot::Plot,
    settings,
    table::Table,
};

const MOST_INPUTS: usize = 12;
const MOST_DOTS: usize = 1000;
const POINTS: usize = 60;

/// The fit is a slice: all other inputs stay as they are in the row `through`.
pub fn draw(experiments: &Experiments, model: &Model, picks: &[usize], through: usize) -> Result<String> {
    let Experiments { table, encoding, x, objective, .. } = experiments;
    let (mut marks, mut panels) = (Table::default(), Vec::new());
    let picked = if picks.is_empty() { Vec::new() } else { model.predict(&Points::new(x.select(Axis(0), picks)))? };
    for (name, kind, input) in
        encoding.0.iter().filter_map(|(name, kind)| Some((name, kind, encoding.position(name)?))).take(MOST_INPUTS)
    {
        let (cells, is_log) = (table.column(name)?, matches!(kind, Kind::Log(_)));
        let mut mark = |series: &str, label: String, at: f64, (mean, sd): (f64, f64)| {
            let texts = [("input", name.clone()), ("series", series.to_owned()), ("label", label)];
            tables::row(texts, [("at", at), ("value", mean), ("low", mean - 2.0 * sd), ("high", mean + 2.0 * sd)])
                .map(|row| marks.append(&row))
        };
        let at = |row: usize| cells.number(row).unwrap_or(f64::NAN);
        if let &(Kind::Linear([low, high]) | Kind::Log([low, high])) = kind {
            let mut slice = x.select(Axis(0), &[through; POINTS]);
            let steps = linspace(min(x.column(input).to_vec()), max(x.column(input).to_vec()), POINTS);
            slice.column_mut(input).iter_mut().zip(steps).for_each(|(x, step)| *x = step);
            for (share, fit) in linspace(0.0, 1.0, POINTS).into_iter().zip(model.predict(&Points::new(slice))?) {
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
            .take(MOST_DOTS)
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
