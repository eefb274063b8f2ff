//! Maps of a field, with the measurements that searches made on it.

use std::collections::BTreeMap;

use crate::{
    error::Result,
    numeric::summary::{max, min},
    report::chart::{Axis, Chart, INK, Mark, Panel, VERMILION, WIDTH, shade},
    table::Table,
};

const SHADES: f64 = 12.0;
const PER_ROW: usize = 2;

/// `field` and each run have the columns `x` and `y`. With `joined`, a line follows the order of the measurements.
pub fn draw(
    field: &Table,
    [x, y, value]: [&str; 3],
    threshold: f64,
    runs: &[(String, Table)],
    joined: bool,
) -> Result<String> {
    let ((across, x_edges), (up, y_edges), values) = (cells(field, x)?, cells(field, y)?, field.numbers(value)?);
    let grid: BTreeMap<(usize, usize), f64> = up.into_iter().zip(across).zip(values.iter().copied()).collect();
    let (lowest, highest) = (min(values.clone()), max(values));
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
        let parts = |(cell, _): &((usize, usize), _)| {
            grid.get(cell).is_some_and(|&other| (other > threshold) != (value > threshold))
        };
        outline.extend(neighbours.into_iter().filter(parts).map(|(_, start)| [start, opposite]));
    }
    let axis = |edges: &[f64], label: &str| {
        let (from, to, mut axis) = (edges[0], edges[edges.len() - 1], Axis::around(edges.to_vec(), label));
        axis.ticks.retain(|(tick, _)| (from..=to).contains(tick));
        Axis { from, to, ..axis }
    };
    let (pitch, bottom) = (WIDTH / PER_ROW as f64, runs.len().div_ceil(PER_ROW) as f64 * 262.0);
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
