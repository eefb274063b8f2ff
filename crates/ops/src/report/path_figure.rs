//! The operation `path_figure`.

use std::collections::BTreeMap;

use calibo_base::{Result, component::Component, settings::require, table::Table};
use calibo_core::numeric::summary::{max, min};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::{Heading, figure};
use crate::{
    render::chart::{Axis, Chart, INK, Mark, Panel, VERMILION, WIDTH, shade},
    table_files,
    tables::labels::Label,
};

/// A field with its level set, and the measurements of each run on it.
///
/// Ports: `field`, `runs`*.
///
/// Files: `figure.svg`, `.png` and `.pdf`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PathFigure {
    heading: Heading,
    /// The field's two inputs.
    inputs: [String; 2],
    objective: String,
    threshold: f64,
    /// The column whose value identifies a run. `titles` gives the title for each value, in order.
    by: String,
    titles: Vec<Label>,
    /// Whether a line follows the order of the measurements.
    #[serde(default)]
    joined: bool,
}

impl Component for PathFigure {
    const NAME: &'static str = "path_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for PathFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("field"), Port::Many("runs")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let field = table_files::read(inputs.one("field")?)?;
        let mut runs = Vec::new();
        require("field", field.rows() > 0, "have rows")?;
        let all = table_files::gather(inputs, "runs", true)?.0;
        let names = all.texts(&self.by)?;
        for title in &self.titles {
            let rows: Vec<usize> = (0..all.rows()).filter(|&row| title.covers(&names[row])).collect();
            runs.push((title.label.clone(), all.select(&rows)));
        }
        let columns = [&self.inputs[0], &self.inputs[1], &self.objective].map(String::as_str);
        figure(self.heading.section(Vec::new()), draw(&field, columns, self.threshold, &runs, self.joined)?)
    }
}

const SHADES: f64 = 12.0;
const PER_ROW: usize = 2;

/// `field` and each run have the columns `x` and `y`. With `joined`, a line follows the order of the measurements.
fn draw(
    field: &Table,
    [x, y, value]: [&str; 3],
    threshold: f64,
    runs: &[(String, Table)],
    joined: bool,
) -> Result<String> {
    let (across, x_edges) = cells(field, x)?;
    let (up, y_edges) = cells(field, y)?;
    let values = field.numbers(value)?;
    let grid: BTreeMap<(usize, usize), f64> = up.into_iter().zip(across).zip(values.iter().copied()).collect();
    let lowest = min(values.clone());
    let highest = max(values);
    // Neighbours in a row that have the same shade become one rectangle.
    let mut strips = BTreeMap::<usize, Vec<[(f64, f64); 2]>>::new();
    let mut outline = Vec::new();
    for (&(row, column), &value) in &grid {
        let (corner, opposite) = ((x_edges[column], y_edges[row]), (x_edges[column + 1], y_edges[row + 1]));
        let strips =
            strips.entry(((value - lowest) / (highest - lowest) * SHADES).min(SHADES - 1.0) as usize).or_default();
        match strips.last_mut().filter(|[_, end]| *end == (corner.0, opposite.1)) {
            Some([_, end]) => *end = opposite,
            None => strips.push([corner, opposite]),
        }
        let neighbours = [((row, column + 1), (opposite.0, corner.1)), ((row + 1, column), (corner.0, opposite.1))];
        let crosses = |(cell, _): &((usize, usize), _)| {
            grid.get(cell).is_some_and(|&other| (other > threshold) != (value > threshold))
        };
        outline.extend(neighbours.into_iter().filter(crosses).map(|(_, start)| [start, opposite]));
    }
    let axis = |edges: &[f64], label: &str| {
        let from = edges[0];
        let to = edges[edges.len() - 1];
        let mut axis = Axis::around(edges.to_vec(), label);
        axis.ticks.retain(|(tick, _)| (from..=to).contains(tick));
        Axis { from, to, ..axis }
    };
    let pitch = WIDTH / PER_ROW as f64;
    let bottom = runs.len().div_ceil(PER_ROW) as f64 * 262.0;
    let mut chart = Chart::new(bottom + 48.0);
    for (index, (title, run)) in runs.iter().enumerate() {
        let (left, top) = (52.0 + (index % PER_ROW) as f64 * pitch, 22.0 + (index / PER_ROW) as f64 * 262.0);
        let mut panel = Panel::new([left, top, pitch - 66.0, 200.0], axis(&x_edges, x), axis(&y_edges, y));
        strips.iter().for_each(|(&level, strips)| panel.cells(&shade((level as f64 + 0.5) / SHADES), strips.clone()));
        outline.iter().for_each(|&edge| panel.draw(Mark::Line(INK), edge));
        let path: Vec<(f64, f64)> = run.numbers(x)?.into_iter().zip(run.numbers(y)?).collect();
        if joined {
            panel.draw(Mark::Line("white"), path.clone());
        }
        panel.draw(Mark::Dots(VERMILION), path);
        chart.add(panel);
        chart.text((left + pitch / 2.0 - 33.0, top - 7.0), "middle", &format!("{title}: {} measurements", run.rows()));
    }
    let mut scale =
        Panel::new([80.0, bottom + 2.0, 240.0, 10.0], axis(&[lowest, highest], value), Axis::linear(0.0, 1.0, &[], ""));
    for level in (0..SHADES as u32).map(f64::from) {
        let [from, to] = [level, level + 1.0].map(|level| lowest + level / SHADES * (highest - lowest));
        scale.cell(&shade((level + 0.5) / SHADES), [(from, 0.0), (to, 1.0)]);
    }
    chart.add(scale);
    chart.key((380.0, bottom + 11.0), Mark::Line(INK), &format!("Threshold, {threshold}"));
    chart.key((540.0, bottom + 11.0), Mark::Dots(VERMILION), "Measurement");
    Ok(chart.svg("The field, and where each rule measured it"))
}

/// Each row's place among the column's distinct values, and the edges halfway between those.
fn cells(field: &Table, column: &str) -> Result<(Vec<usize>, Vec<f64>)> {
    let values = field.numbers(column)?;
    let mut levels = values.clone();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    let middles = levels.windows(2).map(|pair| 0.5 * (pair[0] + pair[1]));
    let edges = [min(levels.clone())].into_iter().chain(middles).chain([max(levels.clone())]).collect();
    Ok((values.iter().map(|&value| levels.partition_point(|&level| level < value)).collect(), edges))
}
