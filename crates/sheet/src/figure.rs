//! How a campaign is going: the best result by round, predicted against measured, and the effect of each input.

use calibo_base::{
    Result,
    table::{Table, Values},
};
use calibo_core::{
    numeric::summary::{linspace, max, min},
    problem::{Point, encoding::Kind},
    search::FittedModel,
};
use serde_json::{Value, json};

use crate::{
    columns::State,
    experiments::Experiments,
    hindsight::{best_by_time, held_out},
    listing::Rounds,
    round::{Findings, Round},
    setup::Setup,
};

const MAX_INPUTS: usize = 12;
const MAX_DOTS: usize = 1000;
/// More numbers than these would hide the picks that they name.
const MAX_NUMBERED: usize = 24;
const POINTS: usize = 60;

pub const DESCRIPTION: &str =
    "The best result by round, predictions against measurements, and the effect of each input";

/// The settings of a plot, and the table that it draws. There is none until each objective has a model.
pub fn plot(findings: &Findings, setup: &Setup, rounds: &Rounds) -> Result<Option<(Value, Table)>> {
    let round @ Round { experiments, optimizer, picks, recommended, .. } = findings.round;
    let models = findings.models[..experiments.objectives.len()].iter().map(Option::as_ref);
    let Some(models) = models.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut figure = Figure { round, marks: Table::default(), panels: Vec::new() };
    for (objective, model) in models.iter().enumerate() {
        figure.progress(objective, model, setup, rounds)?;
        figure.accuracy(&experiments.outcomes[objective], setup)?;
    }
    for second in 1..models.len() {
        (0..second).try_for_each(|first| figure.trade_off([first, second], &models))?;
    }
    let through = recommended.as_ref().or(picks.first()).cloned().unwrap_or_else(|| optimizer.space().point(0));
    let encoding = &experiments.encoding;
    let inputs = encoding.0.iter().filter(|(name, _)| encoding.position(name).is_some());
    for (name, kind) in inputs.take(MAX_INPUTS / models.len()) {
        for (objective, model) in experiments.outcomes.iter().zip(&models) {
            figure.effect((name, kind), objective, model, &through)?;
        }
    }
    let best = if round.has_requirements { "Best that meets the requirements" } else { "Best so far" };
    let others = if recommended.is_some() { "the best prediction" } else { "pick 1" };
    let legend = json!([
        { "of": "fit", "label": format!("Model ± 2 SD, other inputs as at {others}"), "colour": "blue" },
        { "of": "level", "label": "The same, for a level", "colour": "blue", "style": "dots" },
        { "of": "held out", "label": "Predicted without that run, ± 2 SD", "colour": "sky", "style": "dots" },
        { "of": "best", "label": best, "colour": "green", "style": "dashed" },
        { "of": "measured", "label": "Measured", "colour": "grey", "style": "dots" },
        { "of": "failed", "label": "Failed", "colour": "black", "style": "dots" },
        { "of": "front", "label": "Pareto front", "colour": "green", "style": "dots" },
        { "of": "pick", "label": "Picks, ± 2 SD", "colour": "vermilion", "style": "dots" },
    ]);
    Ok(Some((json!({ "panels": figure.panels, "series": "series", "legend": legend, "per_row": 2 }), figure.marks)))
}

struct Figure<'a> {
    round: &'a Round,
    marks: Table,
    panels: Vec<Value>,
}

impl Figure<'_> {
    /// Adds a mark to the panel that is closed next. `place` is a number or a level, and `tag` is written beside it.
    fn mark(&mut self, series: &str, place: impl ToString, [mean, sd]: [f64; 2], tag: String) -> Result<()> {
        let place = place.to_string();
        let numbers = [
            ("at", place.parse().unwrap_or(f64::NAN)),
            ("value", mean),
            ("low", mean - 2.0 * sd),
            ("high", mean + 2.0 * sd),
        ];
        let texts =
            [("panel", self.panels.len().to_string()), ("series", series.to_owned()), ("level", place), ("tag", tag)];
        let texts = texts.map(|(name, text)| (name, Values::Texts(vec![text])));
        let numbers = numbers.map(|(name, number)| (name, Values::Numbers(vec![number])));
        Table::new(texts.into_iter().chain(numbers)).map(|row| self.marks.append(&row))
    }

    fn dot(&mut self, series: &str, place: impl ToString, value: f64) -> Result<()> {
        self.mark(series, place, [value, f64::NAN], String::new())
    }

    fn close(&mut self, mut panel: Value) {
        panel["where"] = json!({ "panel": self.panels.len().to_string() });
        (panel["range"], panel["tags"]) = (json!(["low", "high"]), json!("tag"));
        self.panels.push(panel);
    }

    fn picks(&mut self, model: &FittedModel, place: impl Fn(usize) -> Result<String>) -> Result<()> {
        let prediction = model.predict_at(&self.round.picks)?;
        for (pick, (mean, sd)) in prediction.mean.into_iter().zip(prediction.sd).enumerate() {
            let tag = if pick < MAX_NUMBERED { (pick + 1).to_string() } else { String::new() };
            self.mark("pick", place(pick)?, [mean, sd], tag)?;
        }
        Ok(())
    }

    /// The measurements, each at the `place` of its candidate. A failure has no value, so it stands below them all.
    fn runs(&mut self, outcome: &str, place: impl Fn(usize) -> String) -> Result<()> {
        let experiments = &self.round.experiments;
        let measured = experiments.measured(outcome)?;
        let [low, high] = [min(measured.iter().map(|it| it.1)), max(measured.iter().map(|it| it.1))];
        for &(index, value) in measured.iter().step_by(measured.len().div_ceil(MAX_DOTS).max(1)) {
            self.dot("measured", place(index), value)?;
        }
        let failed = (0..experiments.rows.len()).filter(|&index| experiments.state(index) == State::Failed);
        failed.take(MAX_DOTS).try_for_each(|index| self.dot("failed", place(index), low - 0.12 * (high - low)))
    }

    /// A sheet that records no rounds is drawn in the order of its experiments.
    fn progress(&mut self, objective: usize, model: &FittedModel, setup: &Setup, rounds: &Rounds) -> Result<()> {
        let experiments @ Experiments { rows, outcomes, objectives, .. } = &self.round.experiments;
        let (has_rounds, mut count) = (rounds.next() > 1, 0);
        let time = |index: usize| {
            count += usize::from(experiments.state(index) != State::Candidate);
            if has_rounds { rounds.0[rows[index]] as usize } else { count }
        };
        let times = Vec::from_iter((0..rows.len()).map(time));
        self.runs(&outcomes[objective], |index| times[index].to_string())?;
        if objectives[objective].goal.threshold().is_none() {
            let curve = best_by_time(self.round, setup, objective, &times)?;
            curve.into_iter().try_for_each(|(time, best)| self.dot("best", time, best))?;
        }
        // The picks of one round stand side by side, so that their bars can be told apart.
        let batch = self.round.picks.len() as f64;
        let in_round = |pick: usize| f64::from(rounds.next()) + 0.8 * ((pick as f64 + 0.5) / batch - 0.5);
        self.picks(model, |pick| Ok(if has_rounds { in_round(pick) } else { (count + pick + 1) as f64 }.to_string()))?;
        let x = json!({ "column": "at", "label": if has_rounds { "Round" } else { "Experiment" }, "whole": true });
        self.close(json!({ "title": "Progress", "x": x, "y": { "column": "value", "label": outcomes[objective] } }));
        Ok(())
    }

    fn accuracy(&mut self, outcome: &str, setup: &Setup) -> Result<()> {
        let predicted = held_out(self.round, setup, outcome)?;
        for &[value, mean, sd] in &predicted {
            self.mark("held out", value, [mean, sd], String::new())?;
        }
        if !predicted.is_empty() {
            let x = json!({ "column": "at", "label": format!("Measured {outcome}") });
            let y = json!({ "column": "value", "label": "Predicted" });
            self.close(json!({ "title": "Predicted against measured", "x": x, "y": y, "diagonal": true }));
        }
        Ok(())
    }

    fn effect(
        &mut self,
        (name, kind): (&str, &Kind),
        outcome: &str,
        model: &FittedModel,
        through: &Point,
    ) -> Result<()> {
        let Round { experiments: Experiments { sheet, rows, .. }, picks, .. } = self.round;
        let is_log = matches!(kind, Kind::Log(_));
        let (series, places) = match kind {
            &(Kind::Linear([low, high]) | Kind::Log([low, high])) => {
                let at =
                    |share: f64| if is_log { low * libm::pow(high / low, share) } else { low + share * (high - low) };
                ("fit", linspace(0.0, 1.0, POINTS).into_iter().map(|share| at(share).to_string()).collect())
            }
            Kind::Categorical(levels, _) => ("level", levels.clone()),
            Kind::Constant(_) | Kind::Unused(_) => return Ok(()),
        };
        let prediction =
            model.predict_at(&Vec::from_iter(places.iter().map(|place| through.clone().with(name, place))))?;
        for ((place, mean), sd) in places.iter().zip(prediction.mean).zip(prediction.sd) {
            self.mark(series, place, [mean, sd], String::new())?;
        }
        let cells = sheet.column(name)?;
        self.runs(outcome, |index| cells.text(rows[index]))?;
        self.picks(model, |pick| picks[pick].text(name).map(str::to_owned))?;
        let (title, value) = (format!("Effect of {name}"), json!({ "column": "value", "label": outcome }));
        self.close(match kind {
            Kind::Categorical(..) => json!({ "title": title, "rows": true, "x": value, "y": { "column": "level" } }),
            _ => json!({ "title": title, "x": { "column": "at", "label": name, "log": is_log }, "y": value }),
        });
        Ok(())
    }

    /// One objective against another.
    fn trade_off(&mut self, [first, second]: [usize; 2], models: &[&FittedModel]) -> Result<()> {
        let Round { experiments: experiments @ Experiments { sheet, rows, outcomes, .. }, optimizer, picks, .. } =
            self.round;
        for (index, value) in experiments.measured(&outcomes[second])?.into_iter().take(MAX_DOTS) {
            self.dot("measured", sheet.column(&outcomes[first])?.text(rows[index]), value)?;
        }
        for (_, values) in optimizer.best().iter().take(MAX_DOTS) {
            self.dot("front", values[first], values[second])?;
        }
        let across = models[first].predict_at(picks)?;
        self.picks(models[second], |pick| Ok(across.mean[pick].to_string()))?;
        let [x, y] =
            [("at", first), ("value", second)].map(|(column, at)| json!({ "column": column, "label": outcomes[at] }));
        self.close(json!({ "title": "Trade-off", "x": x, "y": y }));
        Ok(())
    }
}
