//! The options of `suggest`, and its steps from the sheet to the files that it writes.

use std::path::{Path, PathBuf};

use calibo_base::{Error, Result, settings, table::Table};
use calibo_core::numeric::Seed;
use calibo_engine::commands::written;
use calibo_ops::render::{pdf, plot::Plot, raster};
use calibo_sheet::{
    figure,
    listing::{self, Rounds},
    percent::{Amount, Percentages},
    round::{Findings, Round},
    setup::Setup,
};
use calibo_table::{
    amend::{self, Changes, Format},
    read::{self, Sheet},
};
use clap::Args;

use super::{layout::Layout, report};
use crate::cli::{
    data::{Reading, announce},
    inputs::Problem,
    models,
    output::{Reply, note},
    project::Project,
};

const TABLES: &[&str] = &["csv", "xlsx", "parquet"];

#[derive(Args)]
pub struct Options {
    /// CSV, TSV, xlsx or Parquet; `-` is standard input. Rows with an empty objective are the candidates
    table: PathBuf,
    #[command(flatten)]
    problem: Problem,
    /// Seek the objective nearest to V
    #[arg(long, group = "goal", value_name = "V", allow_negative_numbers = true)]
    target: Option<Amount>,
    /// ei, ucb, gp-ucb, ts, random, truvar, lse, straddle, var, es, mrs, mes, two-step, glasses or FILE.py:FUNCTION
    /// [default: ei; with --threshold, straddle; with --fidelity, or with --threshold and --cost or --noise, truvar]
    #[arg(long)]
    method: Option<String>,
    /// For the default method, or an acquisition such as ucb or ts: gp, de, rf, bnn-small, bnn, ert or FILE.py:FUNCTION
    #[arg(long, default_value = "gp")]
    surrogate: String,
    /// How many experiments to name [default: 1, or enough for a start]
    #[arg(long, value_name = "B", value_parser = clap::value_parser!(u16).range(1..=1000))]
    batch: Option<u16>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the picks as .csv, .xlsx or .parquet, with empty cells for their results. `{round}` is the round's number
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the whole sheet to --out instead, with the picks marked `pending`, as the sheet for the next round
    #[arg(long)]
    whole: bool,
    /// Write every row with its predictions, as .csv, .xlsx or .parquet
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// Draw how the campaign is going, as .svg, .png or .pdf
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Keep these options in NAME.calibo.toml, where they hold for the sheets NAME, NAME-1, NAME-2 and so on
    #[arg(long)]
    pub save_options: bool,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    reading: Reading,
}

impl Options {
    /// `files` are written along with the round's own.
    pub fn reply(&self, project: &Project, mut files: Vec<(PathBuf, Vec<u8>)>) -> Result<Reply> {
        let question = self.problem.question(self.target)?;
        let mut reading = self.reading.options(self.problem.uses());
        reading.uses.spelt.iter_mut().for_each(|names| names.extend(self.layout.with_levels()));
        let (bytes, name) = read::load(&self.table)?;
        let source = self.whole.then(|| bytes.clone());
        let Sheet { table: sheet, percentages } = read::sheet(bytes, &name, &reading)?;
        announce(&sheet);
        let (sheet, rounds) = listing::without_own_columns(sheet);
        let [out, predictions, plot] = self.paths(rounds.next())?;
        let mut percentages = Percentages { sheet: &sheet, columns: percentages };
        let layout = self.layout.of_sheet(&mut percentages)?;
        self.problem.check_goal(self.target, &question, &mut percentages)?;
        let percentages = percentages.columns;
        let setup = Setup {
            methods: &project.registries.methods,
            protocol: question.protocol,
            surrogate: models::choice(project, &self.surrogate)?,
            method: self.method.as_deref(),
            seed: Seed::of([self.seed]),
        };
        let round = Round::plan(sheet, &layout, &question, &setup, self.batch.map(usize::from))?;
        let findings = round.findings()?;
        let signed = |table: Table| amend::with_percent_signs(table, &percentages);
        let picks = signed(listing::of_picks(&findings)?)?;
        let mut reply = report::reply(&findings, &picks, &percentages)?;
        let labels = listing::labels(&round.experiments);
        if let Some(path) = out {
            let bytes = match source {
                Some(source) => {
                    let (cells, rows) = listing::marks(&round, rounds.next())?;
                    let changes = Changes { rows, cells: signed(cells)?, labels: labels.clone() };
                    amend::file(&source, &name, &reading, &changes, format_of(&path))?
                }
                None => amend::table(&picks, &labels, format_of(&path))?,
            };
            files.push((path, bytes));
        }
        if let Some(path) = predictions {
            let bytes = amend::table(&signed(listing::of_every_row(&findings)?)?, &labels, format_of(&path))?;
            files.push((path, bytes));
        }
        if let Some(path) = plot {
            files.extend(draw(&path, &findings, &setup, &rounds)?.map(|bytes| (path, bytes)));
        }
        written::write(&files, "name another one")?;
        reply.text.extend(files.iter().map(|(path, _)| format!("Wrote {}\n", path.display())));
        Ok(reply)
    }

    /// The paths of --out, --predictions and --plot in this round.
    fn paths(&self, round: u32) -> Result<[Option<PathBuf>; 3]> {
        let numbered =
            |path: &PathBuf| path.to_str().map_or(path.clone(), |it| it.replace("{round}", &round.to_string()).into());
        let paths = [&self.out, &self.predictions, &self.plot].map(|path| path.as_ref().map(numbered));
        if self.whole && self.out.is_none() {
            return Err(Error::input("--whole needs a file to write").hint("name one with --out"));
        } else if paths[0].is_some() && paths[0] == paths[1] {
            return Err(Error::input("--out and --predictions name the same file").hint("name another file"));
        }
        for (path, endings) in paths.iter().zip([TABLES, TABLES, &["svg", "png", "pdf"]]) {
            let Some(path) = path else { continue };
            if same_file::is_same_file(path, &self.table).unwrap_or(false) {
                return Err(Error::input(format!("{} is the sheet itself", path.display())).hint("name another file"));
            } else if !endings.iter().any(|ending| ends_in(path, ending)) {
                return Err(Error::input(format!("{} must end in .{}", path.display(), endings.join(" or ."))));
            }
        }
        Ok(paths)
    }
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

fn format_of(path: &Path) -> Format {
    let formats = [("xlsx", Format::Workbook), ("parquet", Format::Parquet)];
    formats.into_iter().find(|(ending, _)| ends_in(path, ending)).map_or(Format::Csv, |(_, format)| format)
}

fn draw(path: &Path, findings: &Findings, setup: &Setup, rounds: &Rounds) -> Result<Option<Vec<u8>>> {
    let Some((plot, marks)) = figure::plot(findings, setup, rounds)? else {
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
