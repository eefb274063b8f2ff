//! `calibo repro`

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use calibo_base::Result;
use calibo_engine::{
    forecast::Forecast,
    lineage,
    plan::{Plan, PlannedStage},
    repro::{self, Mode, Summary},
    scheduler::{Control, Machine},
    slurm,
    store::Access,
};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::{
    changes,
    output::{Reply, aligned, complain, counted, duration, note},
    progress,
    project::Project,
    status::{carry_advice, git_note},
};

const MAX_FAILURES_SHOWN: usize = 10;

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
        let spec = project.spec()?;
        let mode = Mode { force: self.force, repin: self.repin };
        let mut plan = Plan::new(&spec, &project.registries.operations, &self.targets)?;
        if !self.conditions.is_empty() {
            plan.narrow(lineage::matching(&plan, &self.conditions)?);
        }
        let cluster = Some(slurm::Settings::of(&spec)?).filter(|_| self.executor == Executor::Slurm);
        let store = project.store(if self.dry_run { Access::Peek } else { Access::Write })?;
        let ledger = repro::ledger(&plan, &store, mode)?;
        ledger.require_available()?;
        let forced = mode.forced(&plan);
        let forecast = Forecast::new(&ledger, &|id| forced[id]);
        git_note(&ledger).iter().chain(&carry_advice(&ledger, &forecast)).for_each(|line| note(line));
        if self.dry_run {
            let summary = repro::dry_run(&ledger, &forecast);
            let total = format!("{} may run, {} cached.\n", counted(summary.total.ran, "task"), summary.total.cached);
            return Reply::new(stage_table(&plan, &summary, "may run") + &total, summary);
        }
        let interrupted = progress::watch_for_interrupt();
        let deadline = self.time.and_then(|time| start.checked_add(time));
        let summary = repro::repro(
            &ledger,
            forecast,
            mode,
            &Control {
                machine: Machine { keep_failed: self.keep_failed, ..project.machine() },
                keep_going: self.keep_going,
                interrupted,
                deadline,
                on_progress: &progress::display(),
            },
            cluster.as_ref(),
            &changes::first_difference,
        )?;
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
        let is_out_of_time = summary.total.failed == 0
            && summary.total.skipped > 0
            && deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let is_short = summary.total.failed + summary.total.skipped > 0;
        let mut text = stage_table(&plan, &summary, "ran") + &closing(&plan, &summary, start, is_out_of_time);
        text.extend(summary.compared.iter().map(|comparison| changes::of_comparison(&plan, comparison)));
        // With --force, the user has asked for this result set's own results to be replaced.
        let binding = summary.compared.iter().filter(|it| !(self.force && it.result_set == spec.result_set));
        let differs = binding.flat_map(|it| &it.differences).any(|it| it.other_platform.is_none());
        let is_asked = |target: &String| self.targets.contains(target) || (self.targets.is_empty() && target == "all");
        if !is_short && !plan.is_narrowed() {
            text.extend(
                spec.messages.iter().filter(|(target, _)| is_asked(target)).map(|(_, line)| line.clone() + "\n"),
            );
        }
        let mut reply = Reply::new(text, &summary)?;
        reply.json["failures"] = summary.failures.iter().map(ToString::to_string).collect();
        reply.json["edited"] = json!(summary.publication.edited);
        reply.json["result_set"] = json!(spec.result_set);
        reply.status = match is_short && interrupted.load(Ordering::Relaxed) {
            true => progress::INTERRUPTED_STATUS,
            false => u8::from((is_short && !is_out_of_time) || differs || !summary.publication.edited.is_empty()),
        };
        Ok(reply)
    }
}

/// A table of the stages that had work to do.
fn stage_table(plan: &Plan, summary: &Summary, ran: &str) -> String {
    let columns = if summary.total.failed + summary.total.skipped > 0 { 5 } else { 3 };
    let mut rows = vec![["stage", ran, "cached", "failed", "not run"].map(str::to_owned)[..columns].to_vec()];
    for (name, counts) in plan.stages.iter().filter_map(|stage| summary.stages.get_key_value(&stage.name)) {
        if counts.ran + counts.failed + counts.skipped > 0 {
            let numbers = [counts.ran, counts.cached, counts.failed, counts.skipped].map(|count| count.to_string());
            rows.push([name.clone()].into_iter().chain(numbers).take(columns).collect());
        }
    }
    if rows.len() > 1 { aligned(&rows) + "\n" } else { String::new() }
}

fn closing(plan: &Plan, summary: &Summary, start: Instant, is_out_of_time: bool) -> String {
    let total = summary.total;
    let mut text = format!(
        "Ran {} in {}; {} cached.\n",
        counted(total.ran, "task"),
        duration(start.elapsed().as_secs_f64()),
        total.cached
    );
    if is_out_of_time {
        let is_committed = |stage: &PlannedStage| stage.is_in_parts && summary.stages.contains_key(&stage.name);
        text +=
            &format!("The time is up, with {} left. Run the same command to go on.\n", counted(total.skipped, "task"));
        text += match plan.stages.iter().any(is_committed) {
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
    let published: Vec<&String> =
        plan.goals.iter().flat_map(|&id| &plan.tasks[id].publish).map(|(_, path)| path).collect();
    if published.len() <= 4 {
        published.iter().for_each(|path| text += &format!("  {path}\n"));
    } else {
        text +=
            &format!("Numbers are in results/{0}/, and tables and figures in reports/{0}/.\n", plan.spec.result_set);
        let mut pages: Vec<&str> = published.iter().map(|it| it.as_str()).filter(|it| it.ends_with(".html")).collect();
        pages.sort_unstable();
        if !pages.is_empty() {
            text += &format!("Open {} to see them all.\n", pages.join(" and "));
        }
    }
    text
}
