//! The fit along each input, and the Pareto front of several objectives, with the measurements and the picks.

use calibo_base::{
    Result,
    table::{Table, Values},
};
use calibo_core::{
    numeric::summary::linspace,
    problem::{Point, encoding::Kind},
    search::FittedModel,
};
use serde_json::{Value, json};

use crate::{
    experiments::Experiments,
    round::{Findings, Round},
};

const MAX_INPUTS: usize = 12;
const MAX_DOTS: usize = 1000;
const POINTS: usize = 60;

pub const DESCRIPTION: &str = "The fit along each input, with the measurements and the picks";

/// The settings of a plot of the fits through the first pick, and the table that it draws. There is none until each
/// objective has a model.
pub fn plot(findings: &Findings) -> Result<Option<(Value, Table)>> {
    let Round { experiments, optimizer, picks, .. } = findings.round;
    let models = findings.models[..experiments.objectives.len()].iter().map(Option::as_ref);
    let Some(models) = models.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let through = picks.first().cloned().unwrap_or_else(|| optimizer.space().point(0));
    let front: Vec<Vec<f64>> = optimizer.best().into_iter().map(|(_, values)| values).collect();
    let mut figure = Figure { experiments, marks: Table::default(), panels: Vec::new() };
    for second in 1..models.len() {
        (0..second).try_for_each(|first| figure.trade_off([first, second], &models, picks, &front))?;
    }
    let encoding = &experiments.encoding;
    let inputs = encoding.0.iter().filter(|(name, _)| encoding.position(name).is_some());
    for (name, kind) in inputs.take(MAX_INPUTS / models.len()) {
        for (objective, model) in experiments.outcomes.iter().zip(&models) {
            figure.slice((name, kind), objective, model, picks, &through)?;
        }
    }
    let legend = json!([
        { "of": "fit", "label": "Fit through the first pick, ± 2 SD", "colour": "blue" },
        { "of": "measured", "label": "Measured", "colour": "grey", "style": "dots" },
        { "of": "front", "label": "Pareto front", "colour": "green", "style": "dots" },
        { "of": "pick", "label": "Picks, ± 2 SD", "colour": "vermilion", "style": "dots" },
    ]);
    Ok(Some((json!({ "panels": figure.panels, "series": "series", "legend": legend, "per_row": 2 }), figure.marks)))
}

struct Figure<'a> {
    experiments: &'a Experiments,
    marks: Table,
    panels: Vec<Value>,
}

impl Figure<'_> {
    /// Adds a mark to the panel that is pushed next. `label` is its place along the input, as a number or a level.
    fn mark(&mut self, series: &str, label: String, mean: f64, sd: f64) -> Result<()> {
        let numbers = [
            ("at", label.parse().unwrap_or(f64::NAN)),
            ("value", mean),
            ("low", mean - 2.0 * sd),
            ("high", mean + 2.0 * sd),
        ];
        let texts = [("panel", self.panels.len().to_string()), ("series", series.to_owned()), ("label", label)];
        let texts = texts.map(|(name, text)| (name, Values::Texts(vec![text])));
        let numbers = numbers.map(|(name, number)| (name, Values::Numbers(vec![number])));
        Table::new(texts.into_iter().chain(numbers)).map(|row| self.marks.append(&row))
    }

    fn slice(
        &mut self,
        (name, kind): (&str, &Kind),
        objective: &str,
        model: &FittedModel,
        picks: &[Point],
        through: &Point,
    ) -> Result<()> {
        let is_log = matches!(kind, Kind::Log(_));
        let mut curve = Vec::new();
        if let &(Kind::Linear([low, high]) | Kind::Log([low, high])) = kind {
            let at = |share: f64| if is_log { low * libm::pow(high / low, share) } else { low + share * (high - low) };
            curve.extend(linspace(0.0, 1.0, POINTS).into_iter().map(|share| through.clone().with(name, at(share))));
        }
        for (series, points) in [("fit", &curve[..]), ("pick", picks)] {
            let prediction = model.predict_at(points)?;
            for ((point, mean), sd) in points.iter().zip(prediction.mean).zip(prediction.sd) {
                self.mark(series, point.text(name)?.to_owned(), mean, sd)?;
            }
        }
        let Experiments { sheet, rows, .. } = self.experiments;
        for (index, value) in self.experiments.measured(objective)?.into_iter().take(MAX_DOTS) {
            self.mark("measured", sheet.column(name)?.text(rows[index]), value, f64::NAN)?;
        }
        let only = json!({ "panel": self.panels.len().to_string() });
        let value = json!({ "column": "value", "label": objective });
        self.panels.push(match kind {
            Kind::Categorical(..) => json!({ "title": name, "where": only, "rows": true, "x": value, "y": { "column": "label" }, "range": ["low", "high"] }),
            _ => json!({ "where": only, "x": { "column": "at", "label": name, "log": is_log }, "y": value, "range": ["low", "high"] }),
        });
        Ok(())
    }

    /// One objective against another.
    fn trade_off(
        &mut self,
        [first, second]: [usize; 2],
        models: &[&FittedModel],
        picks: &[Point],
        front: &[Vec<f64>],
    ) -> Result<()> {
        let Experiments { sheet, rows, outcomes, .. } = self.experiments;
        for (index, value) in self.experiments.measured(&outcomes[second])?.into_iter().take(MAX_DOTS) {
            self.mark("measured", sheet.column(&outcomes[first])?.text(rows[index]), value, f64::NAN)?;
        }
        for values in front.iter().take(MAX_DOTS) {
            self.mark("front", values[first].to_string(), values[second], f64::NAN)?;
        }
        let [across, up] = [models[first].predict_at(picks)?, models[second].predict_at(picks)?];
        (0..picks.len())
            .try_for_each(|pick| self.mark("pick", across.mean[pick].to_string(), up.mean[pick], up.sd[pick]))?;
        self.panels.push(json!({
            "where": { "panel": self.panels.len().to_string() },
            "x": { "column": "at", "label": outcomes[first] },
            "y": { "column": "value", "label": outcomes[second] },
            "range": ["low", "high"],
        }));
        Ok(())
    }
}
