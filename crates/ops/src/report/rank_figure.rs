//! The operation `rank_figure`.

use calibo_base::{Error, Result, component::Component, table::Table};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::{Heading, figure};
use crate::{
    render::{
        chart::{BLUE, Chart, INK},
        names::readable,
    },
    table_files,
};

const AXIS: f64 = 40.0;
const LINE: f64 = 18.0;
const BAR: f64 = 7.0;

/// The rank diagram of Demšar (2006), from the table of `rank`.
///
/// Ports: `table`.
///
/// Files: `figure.svg`, `.png` and `.pdf`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RankFigure {
    heading: Heading,
}

impl Component for RankFigure {
    const NAME: &'static str = "rank_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for RankFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("table")?;
        let table = table_files::read(input)?;
        let section = self.heading.section(table_files::notes(input, &table)?);
        let svg = draw(&table)?.svg(&section.title);
        figure(section, svg)
    }
}

fn draw(table: &Table) -> Result<Chart> {
    let count = table.rows();
    let ranks = table.numbers("mean_rank")?;
    let label = |(method, rank): (&String, &f64)| {
        format!("{} ({rank:.2})", Vec::from_iter(method.split(" + ").map(readable)).join(" + "))
    };
    let labels = Vec::from_iter(table.texts("method")?.iter().zip(&ranks).map(label));
    if labels.is_empty() {
        return Err(Error::input("a rank diagram needs a method"));
    }
    // Each bar joins a longest run of methods of which no two differ.
    let mut bars: Vec<[usize; 2]> = Vec::new();
    for (first, last) in table.numbers("tied_to_rank")?.into_iter().enumerate() {
        let last = (last as usize).clamp(1, count) - 1;
        bars.extend((last > bars.last().map_or(0, |bar| bar[1]).max(first)).then_some([first, last]));
    }
    let (half, top) = (count.div_ceil(2), AXIS + BAR * bars.len() as f64 + LINE);
    let mut chart = Chart::new(top + LINE * half as f64);
    let longest = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    let margin = (26.0 + 6.5 * longest as f64).min(0.4 * chart.width);
    let (left, right) = (margin, chart.width - margin);
    let place = |rank: f64| left + (right - left) * (rank - 1.0) / (count.max(2) - 1) as f64;
    chart.text((chart.width / 2.0, 14.0), "middle", "Mean rank");
    chart.stroke(&[(left, AXIS), (right, AXIS)], INK, 0.8);
    for rank in (1..=count).step_by(count.div_ceil(20)) {
        chart.stroke(&[(place(rank as f64), AXIS), (place(rank as f64), AXIS - 4.0)], INK, 0.8);
        chart.text((place(rank as f64), AXIS - 8.0), "middle", &rank.to_string());
    }
    for (row, (label, &rank)) in labels.iter().zip(&ranks).enumerate() {
        let (line, end, gap, anchor) =
            if row < half { (row, left - 10.0, -4.0, "end") } else { (count - 1 - row, right + 10.0, 4.0, "start") };
        let down = top + LINE * line as f64;
        chart.stroke(&[(place(rank), AXIS), (place(rank), down), (end, down)], INK, 0.8);
        chart.text((end + gap, down + 3.8), anchor, label);
    }
    for (line, [first, last]) in bars.into_iter().enumerate() {
        let down = AXIS + BAR * (line + 1) as f64 + 2.0;
        chart.stroke(&[(place(ranks[first]) - 4.0, down), (place(ranks[last]) + 4.0, down)], BLUE, 3.5);
    }
    Ok(chart)
}
