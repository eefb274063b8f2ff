//! `calibo suggest`

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use calibo_core::{
    numeric::Seed,
    problem::{Point, encoding::Kind},
    search::{Method, Optimizer},
    surrogate::Gp,
};
use calibo_engine::files;
use calibo_ops::{
    Methods,
    own_table::{
        columns::State,
        comparison::acquisition_settings,
        figure::{self, means_and_sds},
        sheet::Experiments,
    },
    render::raster,
};
use calibo_table::{
    csv, frame,
    read::{self, Options},
};
use clap::Args;
use ndarray::Axis;
use serde_json::{Map, Value, json};

use super::{
    data::Reading,
    inputs::{self, Problem},
    layout::Layout,
    models,
    output::{Reply, aligned, counted, note, number},
    project::Project,
};

/// The most rows that a rule accepts. It relates every pair of rows, so its time grows with their square.
const MAX_RELATED_ROWS: usize = 50_000;

#[derive(Args)]
pub struct Suggest {
    /// CSV, TSV, xlsx or Parquet; `-` is standard input. Rows with an empty objective are the candidates
    table: PathBuf,
    #[command(flatten)]
    problem: Problem,
    /// ei, ucb, ts, truvar, lse, straddle, var, es, mrs, mes, two-step or glasses [default: ei; with --threshold or --fidelity, truvar]
    #[arg(long)]
    method: Option<String>,
    /// For an acquisition such as ei, ucb or ts: gp, de, rf, bnn-small or bnn
    #[arg(long, default_value = "gp")]
    surrogate: String,
    /// How many experiments to name [default: 1, or enough for a start]
    #[arg(long, value_name = "B", value_parser = clap::value_parser!(u16).range(1..=1000))]
    batch: Option<u16>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the picks as a .csv or .parquet table
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the fit and the picks, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    reading: Reading,
}

impl Suggest {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let question = self.problem.question();
        let goal = question.goal;
        let seed = Seed::of([self.seed]);
        let is_parquet = self.ends_in(self.out.as_deref(), ["csv", "parquet"])?;
        let is_png = self.ends_in(self.plot.as_deref(), ["svg", "png"])?;
        let sheet = self.reading.sheet(&self.table, self.problem.uses())?;
        let experiments = &self.layout.of_sheet().experiments(&sheet, &question, seed)?;
        drop(sheet);
        self.spare_measurements(&experiments.objective)?;
        if let Some(threshold) = goal.threshold() {
            let count = experiments.measured().count();
            let above = experiments.measured().filter(|&(_, value)| value > threshold).count();
            if count > 0 && [0, count].contains(&above) {
                note(&format!(
                    "Warning: every measurement lies on one side of {threshold}. Check its unit; 50% is 0.5."
                ));
            }
        }
        let usual = if goal.threshold().is_some() || experiments.fidelity.is_some() { "truvar" } else { "ei" };
        let is_start = experiments.states.iter().all(|&state| state == State::Candidate);
        let batch = self
            .batch
            .map_or(if is_start { (2 * experiments.encoding.used().len() + 2).min(20) } else { 1 }, usize::from);
        let method = self.method.as_deref().unwrap_or(usual);
        let mut optimizer = self.configure(experiments.optimizer(goal, seed)?, method, experiments, project)?;
        let picks: Vec<usize> = optimizer.ask(batch)?.iter().filter_map(Point::index).collect();
        optimizer.notes().iter().for_each(|line| note(line));
        let model = optimizer.posterior()?;
        if picks.len() < batch {
            let is_spent = (0..experiments.states.len()).all(|row| {
                !experiments.available[row]
                    || picks.iter().any(|&pick| experiments.x.row(pick) == experiments.x.row(row))
            });
            let reason = if is_spent { "no other candidate is left" } else { "every other candidate is settled" };
            note(&format!("Stopped at {} of {batch}: {reason}.", counted(picks.len(), "pick")));
        }
        let fits = match &model {
            Some(model) => means_and_sds(&**model, experiments.x.select(Axis(0), &picks))?,
            None => vec![(f64::NAN, f64::NAN); picks.len()],
        };
        let table = listing(experiments, &picks, &fits)?;
        let best = experiments.best(goal);
        let mut reply = Reply::new(
            printed(&table) + &summary(experiments, best),
            json!({ "method": method, "columns": inputs::describe(&experiments.encoding) }),
        )?;
        let suggestion =
            |(&row, (mean, sd)): (&usize, &(f64, f64))| described(experiments, row, json!({ "mean": mean, "sd": sd }));
        reply.json["suggestions"] = picks.iter().zip(&fits).map(suggestion).collect();
        reply.json["best"] = best.map(|(row, value)| described(experiments, row, json!({ "objective": value }))).into();
        if let Some(threshold) = goal.threshold() {
            let above = experiments.above(model.as_deref(), threshold)?;
            reply.text += &format!(
                "Classed as above {threshold}: {} of the sheet; --json lists them.\n",
                counted(above.len(), "row")
            );
            reply.json["above"] = above.into();
        }
        if let Some(path) = &self.out {
            files::replace(path, &if is_parquet { frame::write_parquet(&table)? } else { csv::write(&table)? })?;
            reply.text += &format!("Wrote {}\n", path.display());
        }
        match (&self.plot, &model) {
            (Some(path), Some(model)) => {
                let svg = figure::draw(experiments, &**model, &picks, picks.first().copied().unwrap_or_default())?;
                files::replace(path, &if is_png { raster::png(&svg)? } else { svg.into_bytes() })?;
                reply.text += &format!("Wrote {}\n", path.display());
            }
            (Some(_), None) => note("There is no fit to plot yet."),
            (None, _) => {}
        }
        Ok(reply)
    }

    /// Gives the optimiser the surrogate and the method that the options name.
    fn configure(
        &self,
        optimizer: Optimizer,
        method: &str,
        experiments: &Experiments,
        project: &Project,
    ) -> Result<Optimizer> {
        let Methods { acquisitions, rules, .. } = &project.registries.methods;
        let is_sound = self.problem.question().is_sound;
        let optimizer = match self.surrogate.as_str() {
            "gp" if is_sound => optimizer,
            "gp" => optimizer.with_gp(Gp::default()),
            other => optimizer.with_surrogate(models::select(project, other, is_sound)?),
        };
        // With the GP, `random` is the rule, which also serves a threshold.
        let is_rule = rules.names().any(|name| name == method) && method != "ei" && self.surrogate == "gp";
        if let Some(name) = acquisitions.names().find(|name| *name == method && !is_rule) {
            let acquisition = acquisitions.select(&acquisition_settings(name, is_sound))?;
            return Ok(optimizer.with_method(Method::Acquisition(name, acquisition.component.into())));
        }
        let known = || acquisitions.names().chain(rules.names()).collect::<BTreeSet<_>>();
        let mut settings =
            rules.select(&json!(method)).map_err(|_| Error::unknown("method", method, known()))?.settings;
        if experiments.x.nrows() > MAX_RELATED_ROWS {
            return Err(Error::input(format!("`{method}` takes at most {MAX_RELATED_ROWS} rows"))
                .hint("list fewer candidates, or choose ei, ucb or ts"));
        }
        settings.get_mut("per_cost").into_iter().for_each(|per_cost| *per_cost = experiments.costs.is_some().into());
        Ok(optimizer.with_method(Method::Rule(rules.select(&settings)?.component.into())))
    }

    /// Refuses an `--out` file that holds measurements, since the user may have added results to earlier picks.
    fn spare_measurements(&self, objective: &str) -> Result<()> {
        let Some(Ok(table)) = self.out.as_ref().map(|path| read::file(path, &Options::default())) else {
            return Ok(());
        };
        if table.complete_rows(&[objective.to_owned()]).is_ok_and(|rows| !rows.is_empty()) {
            let error = Error::input(format!("--out would replace the values of `{objective}` there"))
                .hint("name another file, or delete that one");
            return Err(table.blame(error, None));
        }
        Ok(())
    }

    /// Checks that an output file has one of the two `endings`, and returns whether it has the second.
    fn ends_in(&self, path: Option<&Path>, endings: [&str; 2]) -> Result<bool> {
        let Some(path) = path else { return Ok(false) };
        if same_file::is_same_file(path, &self.table).unwrap_or(false) {
            return Err(Error::input(format!("{} is the sheet itself", path.display())).hint("name another file"));
        }
        let found =
            endings.iter().position(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)));
        found
            .map(|index| index == 1)
            .ok_or_else(|| Error::input(format!("{} must end in .{}", path.display(), endings.join(" or ."))))
    }
}

/// A table of each pick's row, line, cells and prediction. Columns that would be empty are left out.
fn listing(experiments: &Experiments, picks: &[usize], fits: &[(f64, f64)]) -> Result<Table> {
    let own = experiments.table.select(picks);
    let numbers = |cell: &dyn Fn(usize) -> Option<f64>| {
        Values::Numbers((0..picks.len()).map(|pick| cell(pick).unwrap_or(f64::NAN)).collect())
    };
    // One of the sheet's columns may have the name of one of ours.
    let named = |name: &str, values: Values| {
        (if own.column(name).is_ok() { format!("calibo_{name}") } else { name.to_owned() }, values)
    };
    let place = |pick: usize| experiments.places[picks[pick]];
    let before = [
        named("row", numbers(&|pick| place(pick).0.map(|row| row as f64))),
        named("line", numbers(&|pick| place(pick).1.map(|line| line as f64))),
    ];
    let after = [
        named("predicted_mean", numbers(&|pick| Some(fits[pick].0))),
        named("predicted_sd", numbers(&|pick| Some(fits[pick].1))),
    ];
    let columns =
        before.into_iter().chain(own.columns().map(|(name, cells)| (name.to_owned(), cells.clone()))).chain(after);
    Table::new(
        columns.filter(|(_, cells)| picks.is_empty() || (0..picks.len()).any(|pick| !cells.text(pick).is_empty())),
    )
}

fn printed(table: &Table) -> String {
    let cell = |name: &str, cells: &Values, row: usize| {
        cells.number(row).filter(|_| name.contains("predicted_")).map_or_else(|| cells.text(row), number)
    };
    let rows = (0..table.rows()).map(|row| table.columns().map(|(name, cells)| cell(name, cells, row)).collect());
    if table.rows() == 0 {
        String::new()
    } else {
        aligned(&[table.names().map(str::to_owned).collect()].into_iter().chain(rows).collect::<Vec<_>>()) + "\n"
    }
}

fn summary(experiments: &Experiments, best: Option<(usize, f64)>) -> String {
    let count = |wanted: fn(&State) -> bool| experiments.states.iter().filter(|state| wanted(state)).count();
    let measured = count(|state| matches!(state, State::Measured(_)));
    let failed = count(|state| *state == State::Failed);
    let pending = count(|state| *state == State::Pending);
    let open = experiments.available.iter().filter(|&&is_available| is_available).count();
    let mut text = format!(
        "{measured} measured, {failed} failed, {pending} pending; chosen from {}.\n",
        counted(open, "candidate")
    );
    if let Some((row, value)) = best {
        let (number, line) = experiments.places[row];
        let value = Values::Numbers(vec![value]).text(0);
        let line = line.map_or(String::new(), |line| format!(" (line {line})"));
        text += &format!(
            "Best so far: {} = {value}, in row {}{line}.\n",
            experiments.objective,
            number.unwrap_or_default()
        );
    }
    text
}

/// Adds a row's number, line and values to `more`. Labels stay text, even if they look like numbers.
fn described(experiments: &Experiments, row: usize, mut more: Value) -> Value {
    let is_label = |name: &str| {
        experiments.encoding.0.iter().any(|(other, kind)| other == name && matches!(kind, Kind::Categorical(..)))
    };
    let value = |(name, cells): (&str, &Values)| {
        (name.to_owned(), if is_label(name) { cells.text(row).into() } else { inputs::cell(cells, row) })
    };
    let values: Map<String, Value> =
        experiments.table.columns().filter(|(name, _)| *name != experiments.objective).map(value).collect();
    (more["row"], more["line"], more["values"]) =
        (experiments.places[row].0.into(), experiments.places[row].1.into(), values.into());
    more
}
