//! `calibo compare`

use std::{
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use calibo_base::Result;
use calibo_engine::{
    forecast::Forecast,
    ledger::Ledger,
    operation::Input,
    plan::Plan,
    repro::{self, Mode},
    scheduler::Control,
    spec::{MAIN_FILE, Selection, Spec},
    store::Access,
    work::view,
    written,
};
use calibo_ops::{render::section::Section, table_files};
use calibo_sheet::comparison::{Comparison, Study, TABLE_FILE};
use calibo_table::npy;
use clap::Args;
use serde_json::{Map, Value, json};

use super::{
    changes,
    data::Reading,
    inputs::{self, Problem},
    models,
    output::{Reply, aligned, note},
    progress,
    project::Project,
    status::edited_note,
};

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
    /// How many times each method is replayed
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
        let question = self.problem.question(None)?;
        let table = self.reading.table(&self.table, self.problem.uses())?;
        let name = self.table.file_stem().filter(|stem| *stem != "-").unwrap_or("table".as_ref()).to_string_lossy();
        let folder = self.out.clone().unwrap_or_else(|| format!("{name}-compare").into());
        let comparison = Comparison {
            question,
            surrogates: self.surrogates(project)?,
            acquisitions: self.acquisitions.clone(),
            seeds: self.seeds.into(),
            steps: self.iterations.map(usize::from),
        };
        let Study { toml, designs, encoding } = comparison.study(table, &name)?;
        let files = [(folder.join(MAIN_FILE), toml.into_bytes()), (folder.join(TABLE_FILE), npy::write(&designs)?)];
        written::write(&files, "name another folder with --out")?;
        let mut reply = replay(project, &folder)?;
        reply.json["columns"] = inputs::describe(&encoding);
        Ok(reply)
    }

    fn surrogates(&self, project: &Project) -> Result<Vec<(String, Value)>> {
        if self.surrogates.is_empty() {
            return models::known(project);
        }
        self.surrogates.iter().map(|name| Ok((name.clone(), models::choice(project, name)?))).collect()
    }
}

fn replay(project: &Project, folder: &Path) -> Result<Reply> {
    let spec = Spec::load(folder, &Selection::default())?;
    let plan = Plan::new(&spec, &project.registries.operations, &[])?;
    let store = project.store_in(folder, Access::Write)?;
    let ledger = Ledger::new(&plan, &store, &plan.goals, &[])?;
    let interrupted = progress::watch_for_interrupt();
    let control = Control {
        machine: project.machine(),
        keep_going: false,
        interrupted,
        deadline: None,
        on_progress: &progress::display(),
    };
    let summary = repro::repro(
        &ledger,
        Forecast::new(&ledger, &|_| false),
        Mode::default(),
        &control,
        None,
        &changes::first_difference,
    )?;
    summary.publication.edited.iter().for_each(|file| note(&edited_note(file)));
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
    let section = Section::from_json(&ranking.read("section.json")?)?;
    let table = table_files::read(&ranking)?;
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
