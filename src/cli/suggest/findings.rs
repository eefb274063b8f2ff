//! What `suggest` says beside its picks: the best designs, the inputs that matter, and how far the model can be trusted.

use calibo_base::{Result, number::significant, table::Values};
use calibo_core::{
    problem::{Point, encoding::Kind},
    search::{FittedModel, Optimizer, Validation},
};
use calibo_ops::own_table::{columns::State, sheet::Experiments};
use serde_json::{Map, Value, json};

use crate::cli::{
    inputs,
    output::{Reply, counted, note},
};

/// The most rows of the Pareto front, and the most inputs, that the text lists.
const MAX_LISTED: usize = 12;

pub struct Findings<'a> {
    pub experiments: &'a Experiments,
    pub optimizer: &'a Optimizer,
    /// One for each outcome, once it has two results that differ.
    pub models: Vec<Option<FittedModel<'a>>>,
}

impl<'a> Findings<'a> {
    pub fn new(experiments: &'a Experiments, optimizer: &'a Optimizer) -> Result<Self> {
        let models = experiments.outcomes.iter().map(|name| optimizer.model(name)).collect::<Result<_>>()?;
        Ok(Self { experiments, optimizer, models })
    }

    /// Each point's row, line, values and predictions. Labels stay text, even if they look like numbers.
    pub fn described(&self, points: &[Point]) -> Result<Vec<Value>> {
        let Experiments { sheet, outcomes, encoding, .. } = self.experiments;
        let table = self.experiments.cells(points)?;
        let is_label =
            |name: &str| encoding.0.iter().any(|(other, kind)| other == name && matches!(kind, Kind::Categorical(..)));
        let describe = |(place, point): (usize, &Point)| {
            let value = |(name, cells): (&str, &Values)| {
                (name.to_owned(), if is_label(name) { cells.text(place).into() } else { inputs::cell(cells, place) })
            };
            let values: Map<String, Value> =
                table.columns().filter(|(name, _)| *name != outcomes[0]).map(value).collect();
            let row = self.experiments.row_of(point);
            let line = row.and_then(|row| sheet.line(row));
            json!({ "row": row.map(|row| row + 1), "line": line, "values": values, "mean": null, "sd": null })
        };
        let mut described: Vec<Value> = points.iter().enumerate().map(describe).collect();
        for (name, model) in outcomes.iter().zip(&self.models) {
            let Some(prediction) = model.as_ref().map(|model| model.predict_at(points)).transpose()? else { continue };
            for ((point, mean), sd) in described.iter_mut().zip(prediction.mean).zip(prediction.sd) {
                point["predictions"][name] = json!({ "mean": mean, "sd": sd });
                if *name == outcomes[0] {
                    (point["mean"], point["sd"]) = (mean.into(), sd.into());
                }
            }
        }
        Ok(described)
    }

    /// Adds the findings to a reply. `open` counts the candidates that the picks were chosen from.
    pub fn report(
        &self,
        reply: &mut Reply,
        open: usize,
        recommended: Option<Point>,
        has_requirements: bool,
    ) -> Result<()> {
        let experiments = self.experiments;
        let measured = experiments.count(|state| matches!(state, State::Measured(_)));
        let [failed, pending] =
            [State::Failed, State::Pending].map(|wanted| experiments.count(|state| state == wanted));
        let source = match self.optimizer.space().is_open() {
            true => "within the ranges and levels".to_owned(),
            false => format!("from {}", counted(open, "candidate")),
        };
        reply.text += &format!("{measured} measured, {failed} failed, {pending} pending; chosen {source}.\n");
        reply.json["best"] = Value::Null;
        match experiments.objectives[0].goal.threshold() {
            Some(threshold) => self.classes(reply, threshold)?,
            None if experiments.objectives.len() > 1 => self.front(reply),
            None => self.best(reply, recommended, has_requirements)?,
        }
        for (name, model) in experiments.outcomes.iter().zip(&self.models) {
            model.iter().try_for_each(|model| trust(reply, name, model))?;
        }
        Ok(())
    }

    fn best(&self, reply: &mut Reply, recommended: Option<Point>, has_requirements: bool) -> Result<()> {
        let name = &self.experiments.outcomes[0];
        let best = match has_requirements {
            true => self.optimizer.best().into_iter().next().map(|(point, values)| (point, values[0])),
            false => self.experiments.best()?.map(|(index, value)| (Point::at(index), value)),
        };
        if let Some((point, value)) = best {
            let among = if has_requirements { " that meets the requirements" } else { "" };
            reply.text += &format!("Best so far{among}: {name} = {}, {}.\n", exact(value), self.whereabouts(&point));
            reply.json["best"] = self.described(&[point])?.remove(0);
            reply.json["best"]["objective"] = value.into();
        }
        let Some(model) = &self.models[0] else { return Ok(()) };
        for (field, title, point) in [
            ("best_by_mean", "Best measured design by the model's mean", model.best_design()?),
            ("best_predicted", "Best prediction", recommended),
        ] {
            let Some(point) = point else { continue };
            let prediction = model.predict_at(std::slice::from_ref(&point))?;
            let [mean, sd] = [significant(prediction.mean[0], 4), significant(prediction.sd[0], 2)];
            reply.text += &format!("{title}: {mean} ± {sd}, {}.\n", self.whereabouts(&point));
            reply.json[field] = self.described(&[point])?.remove(0);
        }
        Ok(())
    }

    fn whereabouts(&self, point: &Point) -> String {
        let Some(row) = self.experiments.row_of(point) else {
            return format!(
                "at {}",
                Vec::from_iter(point.values().map(|(name, value)| format!("{name} = {value}"))).join(", ")
            );
        };
        let line = self.experiments.sheet.line(row).map_or(String::new(), |line| format!(" (line {line})"));
        format!("in row {}{line}", row + 1)
    }

    fn front(&self, reply: &mut Reply) {
        let front = self.optimizer.best();
        let rows = front.iter().filter_map(|(point, _)| self.experiments.row_of(point));
        reply.json["pareto"] = rows.map(|row| row + 1).collect();
        let more = if front.len() > MAX_LISTED { "; --json lists them all" } else { "" };
        reply.text += &format!("The Pareto front has {}{more}.\n", counted(front.len(), "row"));
        for (point, values) in front.iter().take(MAX_LISTED) {
            let named =
                self.experiments.outcomes.iter().zip(values).map(|(name, &value)| format!("{name} = {}", exact(value)));
            reply.text += &format!("  {}, {}\n", Vec::from_iter(named).join(", "), self.whereabouts(point));
        }
    }

    /// The sheet's rows whose predicted mean is above `threshold`. Without a model, the measured values are used.
    fn classes(&self, reply: &mut Reply, threshold: f64) -> Result<()> {
        let Experiments { rows, outcomes, .. } = self.experiments;
        let mut values = self.experiments.measured(&outcomes[0])?;
        if !values.is_empty() && values.iter().all(|(_, value)| (*value > threshold) == (values[0].1 > threshold)) {
            note(&format!(
                "Warning: every measurement lies on one side of {threshold}, so the classes are a guess. Check its unit; 50% is 0.5."
            ));
        }
        if let Some(model) = &self.models[0] {
            values = model.predict_candidates(&Vec::from_iter(0..rows.len()))?.mean.into_iter().enumerate().collect();
        }
        let above: Vec<usize> =
            values.into_iter().filter(|(_, value)| *value > threshold).map(|(index, _)| rows[index] + 1).collect();
        reply.text += &format!(
            "Classed as above {threshold}: {} of the sheet; --json lists them.\n",
            counted(above.len(), "row")
        );
        reply.json["above"] = above.into();
        Ok(())
    }
}

fn exact(value: f64) -> String {
    Values::Numbers(vec![value]).text(0)
}

/// Says how well the model of the outcome `name` predicts, and which inputs it rests on.
fn trust(reply: &mut Reply, name: &str, model: &FittedModel) -> Result<()> {
    let importance = model.importance()?;
    reply.json["models"][name]["importance"] =
        importance.iter().map(|(input, share)| json!({ "input": input, "share": share })).collect();
    let Some(&Validation { count, coverage, r_squared, widening, .. }) = model.validation() else {
        note(&format!(
            "Too few designs are measured to check the model of `{name}`, so take its predictions as a guess."
        ));
        return Ok(());
    };
    reply.json["models"][name]["validation"] =
        json!({ "count": count, "coverage": coverage, "r_squared": r_squared, "widening": widening });
    let widened = if widening > 1.005 { format!(" Its SDs are widened by {widening:.2}.") } else { String::new() };
    reply.text += &format!(
        "Cross-validation of {name}: R² is {r_squared:.2}, and the 90% intervals held for {:.0}% of {count}.{widened}\n",
        100.0 * coverage
    );
    if r_squared <= 0.0 {
        note(&format!(
            "Warning: the model predicts `{name}` no better than the mean does, so the picks are little better than \
             random. More measurements may help, or an input that is missing, or --log."
        ));
    } else if importance.len() > 1 {
        let shares = importance.iter().take(MAX_LISTED).map(|(input, share)| format!("{input} {:.0}%", 100.0 * share));
        reply.text += &format!("Inputs that matter for {name}: {}.\n", Vec::from_iter(shares).join(", "));
    }
    Ok(())
}
