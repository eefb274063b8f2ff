//! The options of `suggest`, and its steps from the sheet to the files that it writes.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result, table::Table};
use calibo_core::{
    numeric::Seed,
    problem::Point,
    search::{Method, Optimizer},
    surrogate::Gp,
};
use calibo_engine::commands::written;
use calibo_ops::{
    Methods,
    own_table::{columns::State, comparison::acquisition_settings, figure, sheet::Experiments},
    render::{pdf, raster},
};
use calibo_table::{csv, frame};
use clap::Args;
use serde_json::json;

use super::{
    findings::Findings,
    layout::Layout,
    listing::{self, without_predictions},
};
use crate::cli::{
    data::Reading,
    inputs::{self, Problem, finite},
    models,
    output::{Reply, counted, note},
    project::Project,
};

/// The most rows that a rule accepts. It relates every pair of rows, so its time grows with their square.
const MAX_RELATED_ROWS: usize = 50_000;
const TABLES: &[&str] = &["csv", "parquet"];

#[derive(Args)]
pub struct Suggest {
    /// CSV, TSV, xlsx or Parquet; `-` is standard input. Rows with an empty objective are the candidates
    table: PathBuf,
    #[command(flatten)]
    problem: Problem,
    /// Seek the objective nearest to V
    #[arg(long, group = "goal", value_name = "V", allow_negative_numbers = true, value_parser = finite)]
    target: Option<f64>,
    /// ei, ucb, ts, truvar, lse, straddle, var, es, mrs, mes, two-step, glasses or FILE.py:FUNCTION [default: ei; with --threshold,
    /// straddle; with --fidelity, or with --threshold and --cost or --noise, truvar]
    #[arg(long)]
    method: Option<String>,
    /// For the default method, or an acquisition such as ucb or ts: gp, de, rf, bnn-small or bnn
    #[arg(long, default_value = "gp")]
    surrogate: String,
    /// How many experiments to name [default: 1, or enough for a start]
    #[arg(long, value_name = "B", value_parser = clap::value_parser!(u16).range(1..=1000))]
    batch: Option<u16>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the picks as a .csv or .parquet table, with empty cells for their results
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the whole sheet to --out instead, with the picks marked `pending`, as the sheet for the next round
    #[arg(long, requires = "out")]
    whole: bool,
    /// Write every row with its predictions, as a .csv or .parquet table
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// Draw the fit and the picks, as .svg, .png or .pdf
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    reading: Reading,
}

impl Suggest {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let question = self.problem.question(self.target)?;
        self.check_paths()?;
        let mut uses = self.problem.uses();
        uses.spelt.iter_mut().for_each(|names| names.extend(self.layout.with_levels()));
        let sheet = without_predictions(self.reading.sheet(&self.table, uses)?);
        let layout = self.layout.of_sheet(&sheet)?;
        let (experiments, optimizer) = Experiments::read(sheet, &layout, &question, Seed::of([self.seed]))?;
        let mut optimizer = self.configure(optimizer, project)?;
        let open = optimizer.open_candidates();
        let is_start = experiments.count(|state| state != State::Candidate) == 0;
        let usual = if is_start { (2 * experiments.encoding.used().len() + 2).min(20) } else { 1 };
        let batch = self.batch.map_or(usual, usize::from);
        let picks = optimizer.ask(batch)?;
        optimizer.notes().iter().for_each(|line| note(line));
        if picks.len() < batch {
            note(&format!("Stopped at {} of {batch}: no other candidate is left.", counted(picks.len(), "pick")));
        }
        // A surrogate in another process keeps only its latest fit, so the models that are kept come last.
        let recommended = optimizer.recommend()?;
        let findings = Findings::new(&experiments, &optimizer)?;
        let table = listing::of_picks(&findings, &picks)?;
        let columns = inputs::describe(&experiments.encoding);
        let mut reply =
            Reply::new(listing::printed(&table), json!({ "method": optimizer.method_name(), "columns": columns }))?;
        reply.json["suggestions"] = findings.described(&picks)?.into();
        findings.report(&mut reply, open, recommended, self.layout.has_requirements())?;
        let mut files = Vec::new();
        if let Some(path) = &self.out {
            let table = if self.whole { listing::next_sheet(&experiments, &picks)? } else { table };
            files.push((path.clone(), table_bytes(path, &table)?));
        }
        if let Some(path) = &self.predictions {
            files.push((path.clone(), table_bytes(path, &listing::of_every_row(&findings)?)?));
        }
        if let Some(path) = &self.plot {
            files.extend(draw(path, &findings, &picks)?.map(|bytes| (path.clone(), bytes)));
        }
        written::write(&files, "name another one")?;
        reply.text.extend(files.iter().map(|(path, _)| format!("Wrote {}\n", path.display())));
        Ok(reply)
    }

    /// Gives the optimiser the surrogate and the method that the options name.
    fn configure(&self, optimizer: Optimizer, project: &Project) -> Result<Optimizer> {
        let Methods { acquisitions, rules, .. } = &project.registries.methods;
        let is_sound = self.problem.is_sound();
        let optimizer = match self.surrogate.as_str() {
            "gp" if is_sound => optimizer,
            "gp" => optimizer.with_gp(Gp::default()),
            other => optimizer.with_surrogate(models::select(project, other, is_sound)?),
        };
        let method = self.method.as_deref().unwrap_or(optimizer.method_name());
        if method == optimizer.method_name() && method != "truvar" {
            return Ok(optimizer);
        }
        if method.contains(".py:") {
            let chosen = acquisitions.select(&json!({ "name": "python", "function": method }))?;
            let acquisition = chosen.missing.map_or(Ok(chosen.component), Err)?;
            return Ok(optimizer.with_method(Method::Acquisition("python", acquisition.into())));
        }
        // With the GP, `random` is the rule, which also serves a threshold.
        let is_rule = rules.names().any(|name| name == method) && method != "ei" && self.surrogate == "gp";
        if let Some(name) = acquisitions.names().find(|name| *name == method && !is_rule) {
            let acquisition = acquisitions.select(&acquisition_settings(name, is_sound))?;
            return Ok(optimizer.with_method(Method::Acquisition(name, acquisition.component.into())));
        }
        let known = || acquisitions.names().chain(rules.names()).collect::<BTreeSet<_>>();
        let mut settings =
            rules.select(&json!(method)).map_err(|_| Error::unknown("method", method, known()))?.settings;
        if optimizer.space().domain().actions().len() > MAX_RELATED_ROWS {
            return Err(Error::input(format!("`{method}` takes at most {MAX_RELATED_ROWS} rows"))
                .hint("list fewer candidates, or choose ei, ucb or ts"));
        }
        settings.get_mut("per_cost").into_iter().for_each(|per_cost| *per_cost = self.layout.has_costs().into());
        Ok(optimizer.with_method(Method::Rule(rules.select(&settings)?.component.into())))
    }

    fn check_paths(&self) -> Result<()> {
        if self.out.is_some() && self.out == self.predictions {
            return Err(Error::input("--out and --predictions name the same file").hint("name another file"));
        }
        for (path, endings) in [(&self.out, TABLES), (&self.predictions, TABLES), (&self.plot, &["svg", "png", "pdf"])]
        {
            let Some(path) = path else { continue };
            if same_file::is_same_file(path, &self.table).unwrap_or(false) {
                return Err(Error::input(format!("{} is the sheet itself", path.display())).hint("name another file"));
            } else if !endings.iter().any(|ending| ends_in(path, ending)) {
                return Err(Error::input(format!("{} must end in .{}", path.display(), endings.join(" or ."))));
            }
        }
        Ok(())
    }
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

fn table_bytes(path: &Path, table: &Table) -> Result<Vec<u8>> {
    if ends_in(path, "parquet") { frame::write_parquet(table) } else { csv::write(table) }
}

fn draw(path: &Path, findings: &Findings, picks: &[Point]) -> Result<Option<Vec<u8>>> {
    let Findings { experiments, optimizer, models } = findings;
    let Some(models) = models[..experiments.objectives.len()].iter().map(Option::as_ref).collect::<Option<Vec<_>>>()
    else {
        note("There is no fit to plot yet.");
        return Ok(None);
    };
    let through = picks.first().cloned().unwrap_or_else(|| optimizer.space().point(0));
    let front: Vec<Vec<f64>> = optimizer.best().into_iter().map(|(_, values)| values).collect();
    let svg = figure::draw(experiments, &models, picks, &through, &front)?;
    let bytes = match ends_in(path, "svg") {
        true => svg.into_bytes(),
        false => raster::tree(&svg)
            .and_then(|tree| if ends_in(path, "png") { raster::png(&tree) } else { pdf::pdf(&tree) })?,
    };
    Ok(Some(bytes))
}
