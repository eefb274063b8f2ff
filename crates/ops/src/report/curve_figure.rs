//! The operation `curve_figure`.

use calibo_base::{
    Error, Result,
    component::Component,
    table::{Table, filter::groups},
};
use calibo_core::numeric::{
    normal,
    summary::{linspace, max},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::{Heading, figure_of_table};
use crate::render::chart::{Axis, BLUE, Chart, GREEN, GREY, INK, Mark, ORANGE, Panel, VERMILION, WIDTH};

/// The supplement's Figure 1, from a `curve_simulation`.
///
/// Ports: `table`.
///
/// Files: `figure.svg`, `.png` and `.pdf`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CurveFigure {
    heading: Heading,
}

impl Component for CurveFigure {
    const NAME: &'static str = "curve_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for CurveFigure {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        figure_of_table(&self.heading, inputs, draw)
    }
}

const TOP: f64 = 62.0;
const GAP: f64 = 13.0;
const FIRST_CURVE: f64 = 222.0;

fn draw(table: &Table) -> Result<(String, String)> {
    let split = |table: &Table, column: &str| -> Result<Vec<Table>> {
        Ok(groups(table, &[column.to_owned()])?.iter().map(|rows| table.select(rows)).collect())
    };
    let models = split(table, "model")?;
    let columns = split(table, "size")?.len();
    if !(1..=12).contains(&models.len()) || columns > 8 {
        return Err(Error::input("the figure has room for 1 to 12 models and up to 8 sizes"));
    }
    let side = ((WIDTH - FIRST_CURVE + GAP - 8.0) / columns as f64 - GAP).min(140.0);
    let mut chart = Chart::new((TOP + models.len() as f64 * (side + GAP) + 24.0).ceil());
    for (row, model) in models.iter().enumerate() {
        let top = TOP + row as f64 * (side + GAP);
        let below = |axis: Axis| if row + 1 == models.len() { axis } else { axis.bare() };
        let (mean, sd) = (model.numbers("model_mean")?[0], model.numbers("model_sd")?[0]);
        chart.upright((13.0, top + side / 2.0), &model.texts("model")?[0]);
        chart.upright((27.0, top + side / 2.0), &format!("μ = {mean}, σ = {sd}").replace('-', "−"));
        let peak = 0.42 * max(table.numbers("model_sd")?.iter().map(|sd| sd.recip()).chain([2.5]));
        let mut densities = Panel::new(
            [58.0, top, 112.0, side],
            below(Axis::linear(-5.0, 5.0, &[-4.0, 0.0, 4.0], "y")),
            Axis::linear(0.0, peak, &[0.0, 0.5, 1.0], ""),
        );
        for (mark, mean, sd) in [(Mark::Line(BLUE), mean, sd), (Mark::Dashed(INK), 0.0, 1.0)] {
            densities.draw(
                mark,
                linspace(-5.0, 5.0, 121).into_iter().map(|y| (y, libm::exp(normal::ln_pdf((y - mean) / sd)) / sd)),
            );
        }
        for (mark, mean, sd) in [(Mark::Line(GREEN), mean, sd), (Mark::Dashed(ORANGE), 0.0, 1.0)] {
            densities.draw(mark, linspace(-5.0, 5.0, 121).into_iter().map(|y| (y, normal::cdf((y - mean) / sd))));
        }
        chart.add(densities);
        for (column, curve) in split(model, "size")?.iter().enumerate() {
            let left = FIRST_CURVE + column as f64 * (side + GAP);
            let unit = |label| Axis::linear(-0.02, 1.02, &[0.0, 0.5, 1.0], label);
            let observed = if column == 0 { unit("Observed C(p)") } else { unit("").bare() };
            chart.add(curve_panel(Panel::new([left, top, side, side], below(unit("Expected p")), observed), curve)?);
            if row == 0 {
                chart.text((left + side / 2.0, TOP - 6.0), "middle", &format!("N = {}", curve.texts("size")?[0]));
            }
        }
    }
    chart.text((114.0, TOP - 6.0), "middle", "Density and CDF");
    let legend = [
        (FIRST_CURVE, Mark::Line(BLUE), "Mean curve"),
        (330.0, Mark::Band(BLUE), "± 2 SD"),
        (412.0, Mark::Dashed(VERMILION), "Closed form g(p)"),
        (548.0, Mark::Dashed(GREY), "Perfect calibration"),
    ];
    legend.into_iter().for_each(|(left, mark, label)| chart.key((left, 32.0), mark, label));
    for (top, what, model, data) in [(16.0, "density", BLUE, INK), (32.0, "CDF", GREEN, ORANGE)] {
        chart.key((6.0, top), Mark::Line(model), &format!("Model {what}"));
        chart.key((114.0, top), Mark::Dashed(data), &format!("Data {what}"));
    }
    Ok((
        chart.svg("Calibration curves by model and sample size"),
        format!("Each panel is from {} samples.", table.texts("samples")?[0]),
    ))
}

fn curve_panel(mut panel: Panel, curve: &Table) -> Result<Panel> {
    let (p, mean) = (curve.numbers("p")?, curve.numbers("curve_mean")?);
    panel.draw(Mark::Dashed(GREY), [(0.0, 0.0), (1.0, 1.0)]);
    panel.band(BLUE, &p, &mean, &curve.numbers("curve_sd")?.iter().map(|sd| 2.0 * sd).collect::<Vec<_>>());
    panel.draw(Mark::Line(BLUE), p.iter().copied().zip(mean));
    panel.draw(Mark::Dashed(VERMILION), p.iter().copied().zip(curve.numbers("expected")?));
    Ok(panel)
}
