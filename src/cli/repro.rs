//! `calibo repro`

use std::time::{Duration, Instant};

use calibo_base::Result;
use calibo_engine::{
    commands::repro::{Request, Summary},
    results::Mode,
};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::{
    changes,
    output::{Reply, aligned, complain, counted, duration, note},
    progress,
    project::Project,
    status::advice_lines,
};

const MAX_FAILURES_SHOWN: usize = 10;
/// A longer list would push the end of the run off the screen. `--json` has it.
const MAX_STAGES_SHOWN: usize = 20;

#[derive(Args)]
pub struct Repro {
    /// Targets or stages, such as `table7` [default: all]
    targets: Vec<String>,
    /// Take only the tasks of the targets that have this coordinate, and what they need; repeatable
    #[arg(long = "where", value_name = "AXIS=VALUE")]
    conditions: Vec<String>,
    /// Count what may run, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Compute everything anew, pinned stages aside; with --where, only the tasks that it selects
    #[arg(long)]
    pub force: bool,
    /// With --force, compute only the named stages anew, and nothing before them
    #[arg(long, requires = "force", requires = "targets")]
    only: bool,
    /// Keep the working folder of a command that fails
    #[arg(long)]
    keep_failed: bool,
    /// After a failure, go on with all that doesn't depend on it
    #[arg(long)]
    keep_going: bool,
    /// Rebuild the named pinned stages, and write them under data/
    #[arg(long)]
    repin: bool,
    /// Start no task after this long, such as 90m or 2h; the next run goes on from the finished parts
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Where the tasks run
    #[arg(long, value_enum, default_value = "local")]
    executor: Executor,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Executor {
    Local,
    Slurm,
}

impl Repro {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let start = Instant::now();
        let deadline = self.time.and_then(|time| start.checked_add(time));
        let request = Request {
            targets: self.targets.clone(),
            conditions: self.conditions.clone(),
            mode: Mode { force: self.force, only: self.only, repin: self.repin, ..Mode::default() },
            is_dry_run: self.dry_run,
            on_slurm: self.executor == Executor::Slurm,
            keep_going: self.keep_going,
            keep_failed: self.keep_failed,
            deadline,
        };
        let summary = project.open()?.repro(&request, |advice| advice_lines(advice).for_each(|line| note(&line)))?;
        if self.dry_run {
            let total = format!("{} may run, {} cached.\n", counted(summary.total.ran, "task"), summary.total.cached);
            return Reply::new(stage_table(&summary, "may run", usize::MAX) + &total, summary);
        }
        summary.failures.iter().take(MAX_FAILURES_SHOWN).for_each(complain);
        changes::of_publication(&summary.publication).iter().for_each(|line| note(line));
        if summary.total.carried > 0 {
            note(&format!(
                "Earlier code computed {}, which `carry` has checked by sample.",
                counted(summary.total.carried, "task")
            ));
        }
        if summary.total.committed > 0 {
            note(&format!(
                "Relied on committed results for {}. `--force` computes them anew.",
                counted(summary.total.committed, "task")
            ));
        }
        let is_out_of_time = summary.failures.is_empty()
            && summary.total.skipped > 0
            && deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let is_short = summary.failures.len() + summary.total.skipped > 0;
        let mut text = stage_table(&summary, "ran", MAX_STAGES_SHOWN) + &closing(&summary, start, is_out_of_time);
        text.extend(summary.compared.iter().map(|comparison| changes::of_comparison(&summary.result_set, comparison)));
        // With --force, the user has asked for this result set's own results to be replaced.
        let binding = summary.compared.iter().filter(|it| !(self.force && it.result_set == summary.result_set));
        let differs = binding.flat_map(|it| &it.differences).any(|it| it.other_platform.is_none());
        if !is_short {
            text.extend(summary.messages.iter().map(|line| line.clone() + "\n"));
        }
        let mut reply = Reply::new(text, &summary)?;
        reply.json["failures"] = summary.failures.iter().map(ToString::to_string).collect();
        reply.json["edited"] = json!(summary.publication.edited);
        reply.status = match is_short && progress::is_interrupted() {
            true => progress::INTERRUPTED_STATUS,
            false => u8::from((is_short && !is_out_of_time) || differs || !summary.publication.edited.is_empty()),
        };
        Ok(reply)
    }
}

/// A table of the stages that had work to do. If there are more than `most`, it has only the unfinished ones.
fn stage_table(summary: &Summary, ran: &str, most: usize) -> String {
    let columns = if summary.total.failed + summary.total.skipped > 0 { 5 } else { 3 };
    let mut stages = Vec::from_iter(summary.order.iter().filter_map(|name| summary.stages.get_key_value(name)));
    stages.retain(|(_, counts)| counts.ran + counts.failed + counts.skipped > 0);
    if stages.len() > most {
        stages.retain(|(_, counts)| counts.failed + counts.skipped > 0);
    }
    let mut rows = vec![["stage", ran, "cached", "failed", "not run"].map(str::to_owned)[..columns].to_vec()];
    for (name, counts) in stages {
        let numbers = [counts.ran, counts.cached, counts.failed, counts.skipped].map(|count| count.to_string());
        rows.push([name.clone()].into_iter().chain(numbers).take(columns).collect());
    }
    if rows.len() > 1 { aligned(&rows) + "\n" } else { String::new() }
}

fn closing(summary: &Summary, start: Instant, is_out_of_time: bool) -> String {
    let total = summary.total;
    let mut text = format!(
        "Ran {} in {}; {} cached.\n",
        counted(total.ran, "task"),
        duration(start.elapsed().as_secs_f64()),
        total.cached
    );
    if is_out_of_time {
        text +=
            &format!("The time is up, with {} left. Run the same command to go on.\n", counted(total.skipped, "task"));
        text += match summary.has_parts {
            true => "The finished parts are ready to commit, and a clone goes on from them.\n",
            false => "A clone can go on only from published files, or from a stage that has `parts`.\n",
        };
        return text;
    } else if total.failed + total.skipped > 0 {
        text += &format!(
            "{} failed and {} did not run, so their published files are not up to date. Finished tasks are kept.\n",
            total.failed, total.skipped
        );
        return text;
    }
    let published = &summary.published;
    if published.len() <= 4 {
        published.iter().for_each(|path| text += &format!("  {path}\n"));
    } else {
        text += &format!("Numbers are in results/{0}/, and tables and figures in reports/{0}/.\n", summary.result_set);
        let mut pages: Vec<&str> = published.iter().map(|it| it.as_str()).filter(|it| it.ends_with(".html")).collect();
        pages.sort_unstable();
        if !pages.is_empty() {
            text += &format!("Open {} to see them all.\n", pages.join(" and "));
        }
    }
    text
}
