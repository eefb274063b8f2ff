//! The operation `landscape_figure`.

use calibo_base::{Error, Result, component::Component, settings::require, table::Table};
use calibo_core::numeric::summary::{max, mean_and_sd};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::{Heading, figure};
use crate::{
    render::chart::{Axis, Chart, Panel, shade},
    table_files,
};

/// The accuracy of each tuning grid over two of its hyperparameters.
///
/// Ports: `grids`*.
///
/// Files: `figure.svg`, `.png` and `.pdf`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LandscapeFigure {
    heading: Heading,
    /// One panel for each grid, in order.
    panels: Vec<Landscape>,
}

impl Component for LandscapeFigure {
    const NAME: &'static str = "landscape_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for LandscapeFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("grids")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let grids = inputs.many("grids").map(table_files::read).collect::<Result<Vec<_>>>()?;
        require("panels", grids.len() == self.panels.len(), "hold one entry per grid")?;
        figure(self.heading.section(Vec::new()), draw(&self.panels, &grids)?)
    }
}

const PER_ROW: usize = 3;
const PITCH: (f64, f64) = (232.0, 226.0);
const MAX_CELLS: usize = 50;

/// Which two columns of a grid to show. Each cell is the mean of the last column over the others.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Landscape {
    title: String,
    x: String,
    y: String,
}

fn draw(panels: &[Landscape], grids: &[Table]) -> Result<String> {
    let height = panels.len().div_ceil(PER_ROW) as f64 * PITCH.1;
    let mut chart = Chart::new(height + 52.0);
    for (index, (landscape, grid)) in panels.iter().zip(grids).enumerate() {
        let accuracies = grid.numbers(grid.names().last().unwrap_or_default())?;
        let ((across, x), (up, y)) = (bins(grid, &landscape.x)?, bins(grid, &landscape.y)?);
        let (columns, rows) = (x.to as usize, y.to as usize);
        let mut cells = vec![(0.0, 0.0); columns * rows];
        for (row, accuracy) in accuracies.iter().enumerate() {
            let (sum, count) = &mut cells[up[row] * columns + across[row]];
            (*sum, *count) = (*sum + accuracy, *count + 1.0);
        }
        let (left, top) = (62.0 + (index % PER_ROW) as f64 * PITCH.0, 34.0 + (index / PER_ROW) as f64 * PITCH.1);
        let mut panel = Panel::new([left, top, 160.0, 150.0], x, y);
        for (cell, (sum, count)) in cells.into_iter().enumerate().filter(|(_, (_, count))| *count > 0.0) {
            let (x, y) = ((cell % columns) as f64, (cell / columns) as f64);
            panel.cell(&shade(sum / count), [(x, y), (x + 1.0, y + 1.0)]);
        }
        chart.add(panel);
        let (mean, sd) = mean_and_sd(accuracies.iter().copied());
        let best = max(accuracies);
        chart.text((left + 80.0, top - 19.0), "middle", &format!("{}, {} rows", landscape.title, grid.rows()));
        chart.text(
            (left + 80.0, top - 6.0),
            "middle",
            &format!("{:.1} ± {:.1}%, best {:.1}%", 100.0 * mean, 100.0 * sd, 100.0 * best),
        );
    }
    let mut scale = Panel::new(
        [230.0, height + 6.0, 290.0, 10.0],
        Axis::linear(0.0, 100.0, &[0.0, 25.0, 50.0, 75.0, 100.0], "Mean accuracy (%)"),
        Axis::linear(0.0, 1.0, &[], ""),
    );
    (0..100).map(f64::from).for_each(|step| scale.cell(&shade(step / 99.0), [(step, 0.0), (step + 1.0, 1.0)]));
    chart.add(scale);
    Ok(chart.svg("The accuracy of each tuning grid over two of its hyperparameters"))
}

/// Each row's bin among the column's distinct values, and an axis that counts bins and names three of them.
fn bins(grid: &Table, column: &str) -> Result<(Vec<usize>, Axis)> {
    let values = grid.numbers(column)?;
    let mut levels = values.clone();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    let last = levels.len().checked_sub(1).ok_or_else(|| Error::input("the grid has no rows"))?;
    let count = levels.len().min(MAX_CELLS);
    let bin = |value: f64| levels.partition_point(|&level| level < value) * count / levels.len();
    let spell = |value: f64| match value.abs() {
        10.0..1e4 => value.round().to_string(),
        0.01..10.0 | 0.0 => ((value * 100.0).round() / 100.0).to_string(),
        _ => format!("{value:.0e}"),
    };
    let ticks = [0, last / 2, last].map(|level| (bin(levels[level]) as f64 + 0.5, spell(levels[level]))).to_vec();
    Ok((values.into_iter().map(bin).collect(), Axis { ticks, ..Axis::linear(0.0, count as f64, &[], column) }))
}
