//! `calibo compare`

use std::path::{Path, PathBuf};

use calibo_base::Result;
use calibo_engine::{
    commands::{repro::Request, written},
    operation::Input,
    results::Trust,
    run::job::view,
    spec::MAIN_FILE,
};
use calibo_ops::{render::section::Section, table_files};
use calibo_sheet::{
    comparison::{Comparison, Study, TABLE_FILE},
    listing,
    percent::Percentages,
};
use calibo_table::{npy, read::Sheet};
use clap::Args;
use serde_json::{Map, Value, json};

use super::{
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
        let Sheet { table, percentages } = self.reading.sheet(&self.table, self.problem.uses())?;
        let (table, _) = listing::without_own_columns(table);
        self.problem.check_goal(None, &question, &mut Percentages { sheet: &table, columns: percentages })?;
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
        let files = [(folder.join(MAIN_FILE), toml.into_bytes()), (folder.join(TABLE_FILE), npy::write(&designs))];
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
    let project = project.open_in(folder);
    // The ranking's layout is not published, so only the cache can supply it.
    let mode = Trust::Cache.into();
    let summary = project.repro(&Request { mode, ..Request::default() }, |_| ())?;
    summary.publication.edited.iter().for_each(|file| note(&edited_note(file)));
    if let Some(failure) = summary.failures.into_iter().next() {
        return Err(failure);
    }
    let spec = project.spec()?;
    let plan = project.plan(&spec, &["ranking".into()])?;
    let ranking = project.survey(&plan, &plan.goals, mode, |survey| {
        let ranking = survey.output(plan.goals[0]).map(|known| view(survey.results, plan.goals[0], &known.contents));
        ranking.map(|it| Ok((Section::from_json(&it.read("section.json")?)?, table_files::read(&it)?))).transpose()
    })?;
    let Some((section, table)) = ranking.filter(|_| !progress::is_interrupted()) else {
        return Ok(Reply {
            text: "Stopped. The finished runs are kept.\n".into(),
            json: json!({}),
            status: progress::INTERRUPTED_STATUS,
        });
    };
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
