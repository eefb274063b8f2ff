//! From a table to a study of its own, and from that to a ranking.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use clap::Args;
use ndarray::{Array1, Axis, concatenate};
use serde_json::{Map, Value, json};

use super::study::{self, Study};
use crate::{
    cli::{
        data::{self, Reading},
        inputs::{self, Problem},
        models,
        output::{Reply, aligned, note},
        progress,
        project::Project,
    },
    engine::{
        files,
        forecast::Forecast,
        ledger::Ledger,
        operation::Input,
        plan::Plan,
        repro::{self, Mode},
        scheduler::Control,
        spec::{MAIN_FILE, Selection, Spec},
        store::Access,
        work::view,
    },
    error::{Error, Result},
    ops::formats::tables,
    report::section::Section,
    table::{Table, npy},
};

const FEWEST_ROWS: usize = 30;

#[derive(Args)]
pub struct Compare {
    /// CSV, TSV, xlsx or Parquet; `-` is standard input
    table: PathBuf,
    #[command(flatten)]
    problem: Problem,
    /// The surrogates to try [default: all, with those of a study in this folder]
    #[arg(long = "surrogate", value_name = "NAME", value_delimiter = ',', conflicts_with = "threshold")]
    surrogates: Vec<String>,
    /// The acquisitions to try [default: ei,ucb,ts; with --threshold, truvar,lse,straddle,var]
    #[arg(long = "acquisition", value_name = "NAME", value_delimiter = ',')]
    acquisitions: Vec<String>,
    /// How often each method is replayed
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = clap::value_parser!(u16).range(2..=1000))]
    seeds: u16,
    /// Picks per replay [default: a quarter of the pool, at most 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=2000))]
    iterations: Option<u16>,
    /// The folder for the report and its study [default: NAME-compare]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Compare {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let table = self.reading.table(&self.table, self.problem.uses())?;
        let objective = self.problem.objective(&table)?;
        let table = table.select(&measured(&table, &objective)?);
        let names = self.problem.inputs(&table, std::slice::from_ref(&objective))?;
        let encoding = self.problem.encoding(&table, &names, &self.problem.hints(&table)?)?;
        let table = table.select(&data::complete(&table, &encoding.used())?);
        let y = table.numbers(&objective)?;
        let refuse = |cause: String, cure: &str| Err(table.blame(Error::input(cause).hint(cure), None));
        if y.len() < FEWEST_ROWS {
            return refuse(
                format!("{} measured rows are too few to replay; it takes {FEWEST_ROWS}", y.len()),
                "`suggest` works with any number",
            );
        } else if y.iter().all(|&value| value == y[0]) {
            return refuse(
                format!("`{objective}` is constant, so there is nothing to seek"),
                "name another --objective",
            );
        } else if let Some(threshold) =
            self.problem.goal().threshold().filter(|&h| y.iter().all(|&y| y > h) || y.iter().all(|&y| y <= h))
        {
            return refuse(
                format!("every `{objective}` lies on one side of {threshold}"),
                "choose a --threshold within its range",
            );
        }
        let (x, name) = (
            encoding.matrix(&table)?,
            self.table.file_stem().filter(|stem| *stem != "-").unwrap_or("table".as_ref()).to_string_lossy(),
        );
        let study = Study {
            title: format!("Which method finds {} in {name}?", study::aim(self.problem.goal(), &objective)),
            columns: encoding.0.iter().map(|(name, kind)| format!("{name}: {kind}.")).collect(),
            goal: self.problem.goal(),
            is_sound: self.problem.is_sound(),
            shape: x.dim(),
            surrogates: self.surrogates(project)?,
            acquisitions: self.acquisitions.clone(),
            seeds: self.seeds.into(),
            steps: self.iterations.map(usize::from),
        };
        let array = concatenate![Axis(1), x, Array1::from(y).insert_axis(Axis(1))];
        drop((table, x));
        let folder = self.out.clone().unwrap_or_else(|| format!("{name}-compare").into());
        write_study(&folder, &study.toml()?, &npy::write(&array)?)?;
        let mut reply = replay(project, &folder)?;
        reply.json["columns"] = inputs::describe(&encoding);
        Ok(reply)
    }

    fn surrogates(&self, project: &Project) -> Result<Vec<(String, Value)>> {
        let names = if self.surrogates.is_empty() {
            models::known(project)?.into_iter().map(|(name, _)| name).collect()
        } else {
            self.surrogates.clone()
        };
        names
            .into_iter()
            .map(|name| models::settings(project, &name, self.problem.is_sound()).map(|settings| (name, settings)))
            .collect()
    }
}

/// Rows that failed, are pending or are still to be measured are left out, so that one sheet serves `suggest` too.
fn measured(table: &Table, objective: &str) -> Result<Vec<usize>> {
    let states = inputs::states(table, objective)?;
    let rows: Vec<usize> = (0..table.rows()).filter(|&row| matches!(states[row], inputs::State::Measured(_))).collect();
    if rows.len() < table.rows() {
        note(&format!(
            "{} of {} rows have no `{objective}`, and are left out.",
            table.rows() - rows.len(),
            table.rows()
        ));
    }
    Ok(rows)
}

fn write_study(folder: &Path, toml: &str, array: &[u8]) -> Result<()> {
    let main = folder.join(MAIN_FILE);
    if fs::read(&main).is_ok_and(|text| !text.starts_with(study::MARK.as_bytes())) {
        return Err(Error::input(format!("{} is a study that `compare` did not write", main.display()))
            .hint("name another folder with --out"));
    }
    files::replace(&main, toml.as_bytes()).and_then(|()| files::replace(&folder.join("data/table.npy"), array))
}

fn replay(project: &Project, folder: &Path) -> Result<Reply> {
    let spec = Spec::load(folder, &Selection::default())?;
    let (plan, store) = (Plan::new(&spec, &project.parts.operations, &[])?, project.store_in(folder, Access::Write)?);
    let (ledger, interrupted) = (Ledger::new(&plan, &store, &plan.goals, &[])?, progress::watch_for_interrupt());
    let control = Control {
        threads: project.threads(),
        keep_going: false,
        interrupted,
        deadline: None,
        on_progress: &progress::display(),
    };
    let summary = repro::repro(&ledger, Mode::default(), &control, None)?;
    summary
        .publication
        .edited
        .iter()
        .for_each(|file| note(&format!("{file} was edited by hand, and is kept as it is.")));
    if let Some(failure) = summary.failures.into_iter().next() {
        return Err(failure);
    }
    let outputs = Forecast::new(&ledger, &|_| false).outputs;
    let ranking = (0..plan.tasks.len())
        .find(|&id| plan.stage_of(id).name == "ranking")
        .and_then(|id| Some((id, outputs[id].as_ref()?)));
    let Some((id, known)) = ranking.filter(|_| !interrupted.load(Ordering::Relaxed)) else {
        return Ok(Reply {
            text: "Stopped. The finished runs are kept.\n".into(),
            json: json!({}),
            status: progress::INTERRUPTED_STATUS,
        });
    };
    let ranking = view(&ledger, id, &known.contents);
    let (section, table) = (Section::from_json(&ranking.read("section.json")?)?, tables::read(&ranking)?);
    let columns = section.table.map(|layout| layout.columns).unwrap_or_default();
    let line = |row: usize| {
        columns
            .iter()
            .map(|column| row.checked_sub(1).map_or(&column.heading, |row| &column.cells[row]).clone())
            .collect()
    };
    let page = folder.join(format!("reports/{}/index.html", spec.result_set));
    let text = format!(
        "{}\n{}\n{}\n\nThe report is {}\n",
        aligned(&(0..=table.rows()).map(line).collect::<Vec<_>>()),
        section.caption,
        section.notes.join("\n"),
        page.display()
    );
    let record = |row: usize| {
        table.columns().map(|(name, cells)| (name.to_owned(), inputs::cell(cells, row))).collect::<Map<_, _>>()
    };
    let ranking: Vec<_> = (0..table.rows()).map(record).collect();
    Reply::new(
        text,
        json!({ "ranking": ranking, "notes": section.notes, "report": page, "ran": summary.total.ran, "cached": summary.total.cached }),
    )
}
