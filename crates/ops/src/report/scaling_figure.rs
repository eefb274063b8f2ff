//! The operation `scaling_figure`.

use calibo_base::{Error, Result, component::Component, table::Table};
use calibo_core::numeric::summary::{log_slope, mean};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::{Heading, figure_of_table};
use crate::render::chart::{Axis, BLUE, Chart, INK, Mark, Panel, VERMILION};

/// The supplement's Figure 2, from a `scaling_simulation`.
///
/// Ports: `table`.
///
/// Files: `figure.svg`, `.png` and `.pdf`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScalingFigure {
    heading: Heading,
}

impl Component for ScalingFigure {
    const NAME: &'static str = "scaling_figure";
    const MODULE: &'static str = module_path!();
}

impl Operation for ScalingFigure {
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

fn draw(table: &Table) -> Result<(String, String)> {
    let sizes = table.numbers("size")?;
    if sizes.iter().all(|&size| size == sizes[0]) {
        return Err(Error::input("the figure needs at least two sample sizes"));
    }
    let (sd, mse) = (table.numbers("largest_sd")?, table.numbers("perfect_mse")?);
    let against_size = |values: Vec<f64>| sizes.iter().copied().zip(values);
    // Least squares in logs, with the slope held at −½.
    let a = libm::exp(mean(against_size(sd.clone()).map(|(size, sd)| libm::log(sd * size.sqrt()))));
    let mut chart = Chart::new(290.0);
    let across = Axis::log(sizes.iter().copied(), "Sample size N");

    let mut left =
        Panel::new([58.0, 10.0, 275.0, 240.0], across.clone(), Axis::log(sd.iter().copied(), "Largest SD of C(p)"));
    left.band(BLUE, &sizes, &sd, &table.numbers("largest_sd_spread")?);
    left.draw(Mark::Line(VERMILION), sizes.iter().map(|&size| (size, a / size.sqrt())));
    left.draw(Mark::Dashed(INK), against_size(table.numbers("sd_bound")?));
    left.draw(Mark::Dots(BLUE), against_size(sd.clone()));
    chart.add(left);
    chart.key((70.0, 190.0), Mark::Dots(BLUE), "Mean over models");
    chart.key((70.0, 206.0), Mark::Band(BLUE), "± 1 SD over models");
    chart.key((70.0, 222.0), Mark::Line(VERMILION), &format!("Fit: {a:.3}/√N"));
    chart.key((70.0, 238.0), Mark::Dashed(INK), "Proposition 1: 0.5/√N");

    let mut right = Panel::new(
        [415.0, 10.0, 275.0, 240.0],
        across,
        Axis::log(mse.iter().copied(), "Calibration error of a perfect model"),
    );
    right.draw(Mark::Dashed(INK), against_size(table.numbers("expected_mse")?));
    right.draw(Mark::Dots(BLUE), against_size(mse.clone()));
    chart.add(right);
    chart.key((427.0, 222.0), Mark::Dots(BLUE), "Simulated");
    chart.key((427.0, 238.0), Mark::Dashed(INK), "Proposition 2: mean p(1 − p)/N");

    let (models, samples) = (&table.texts("models")?[0], &table.texts("samples")?[0]);
    let slopes = format!("{:.3} and {:.3}", log_slope(&sizes, &sd), log_slope(&sizes, &mse)).replace('-', "−");
    let note =
        format!("From {models} models and {samples} curves for each model and size. The log-log slopes are {slopes}.");
    Ok((chart.svg("The SD of a calibration curve, and a perfect model's error, by sample size"), note))
}
