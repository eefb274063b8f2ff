//! The options of `suggest`, and its steps from the sheet to the files that it writes.

use std::path::{Path, PathBuf};

use calibo_base::{Error, Result, settings, table::Table};
use calibo_core::numeric::Seed;
use calibo_engine::commands::written;
use calibo_ops::render::{pdf, plot::Plot, raster};
use calibo_sheet::{
    figure, listing,
    round::{Findings, Round},
    setup::Setup,
};
use calibo_table::{csv, frame};
use clap::Args;

use super::{layout::Layout, report};
use crate::cli::{
    data::Reading,
    inputs::{Problem, finite},
    models,
    output::{Reply, note},
    project::Project,
};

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
    /// For the default method, or an acquisition such as ucb or ts: gp, de, rf, bnn-small, bnn or FILE.py:FUNCTION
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
        let sheet = listing::without_predictions(self.reading.sheet(&self.table, uses)?, note);
        let layout = self.layout.of_sheet(&sheet)?;
        let setup = Setup {
            methods: &project.registries.methods,
            protocol: question.protocol,
            surrogate: models::choice(project, &self.surrogate)?,
            method: self.method.as_deref(),
            seed: Seed::of([self.seed]),
        };
        let round = Round::plan(sheet, &layout, &question, &setup, self.batch.map(usize::from))?;
        let findings = round.findings()?;
        let table = listing::of_picks(&findings)?;
        let mut reply = report::reply(&findings, &table)?;
        let mut files = Vec::new();
        if let Some(path) = &self.out {
            let table = if self.whole { listing::next_sheet(&round)? } else { table };
            files.push((path.clone(), table_bytes(path, &table)?));
        }
        if let Some(path) = &self.predictions {
            files.push((path.clone(), table_bytes(path, &listing::of_every_row(&findings)?)?));
        }
        if let Some(path) = &self.plot {
            files.extend(draw(path, &findings)?.map(|bytes| (path.clone(), bytes)));
        }
        written::write(&files, "name another one")?;
        reply.text.extend(files.iter().map(|(path, _)| format!("Wrote {}\n", path.display())));
        Ok(reply)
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

fn draw(path: &Path, findings: &Findings) -> Result<Option<Vec<u8>>> {
    let Some((plot, marks)) = figure::plot(findings)? else {
        note("There is no fit to plot yet.");
        return Ok(None);
    };
    let svg = settings::parse::<Plot>(&plot)?.draw(&marks, figure::DESCRIPTION)?;
    let bytes = match ends_in(path, "svg") {
        true => svg.into_bytes(),
        false => raster::tree(&svg)
            .and_then(|tree| if ends_in(path, "png") { raster::png(&tree) } else { pdf::pdf(&tree) })?,
    };
    Ok(Some(bytes))
}
