//! `calibo status`

use calibo_base::Result;
use calibo_engine::{
    explain::{Group, explain, stale_by_code_alone},
    forecast::Forecast,
    ledger::Ledger,
    outline::spell_stages,
    plan::Plan,
    repro::{self, Mode},
    store::Access,
};
use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, counted, duration},
    project::Project,
};

const MAX_GROUPS: usize = 30;
const MAX_CAUSES: usize = 8;

#[derive(Args)]
pub struct Status {
    /// Targets or stages [default: all]
    targets: Vec<String>,
    /// Exit with 1 if anything would run, or a published file is out of date
    #[arg(long)]
    check: bool,
}

impl Status {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let spec = project.spec()?;
        let store = project.store(Access::Peek)?;
        let plan = Plan::new(&spec, &project.registries.operations, &self.targets)?;
        let ledger = repro::ledger(&plan, &store, Mode::default())?;
        let forecast = Forecast::new(&ledger, &|_| false);
        let summary = repro::dry_run(&ledger, &forecast);
        let groups = explain(&ledger, &forecast);
        let pins = pin_note(&ledger);

        let mut text: String = groups.iter().take(MAX_GROUPS).map(describe).collect();
        if groups.len() > MAX_GROUPS {
            text += &format!("… and {} more groups, which --json lists.\n", groups.len() - MAX_GROUPS);
        }
        let outdated = outdated_files(&ledger, &forecast);
        if !outdated.is_empty() {
            text += &format!(
                "`repro` would replace {} from the cache, such as {}.\n",
                counted(outdated.len(), "published file"),
                outdated[0]
            );
        }
        pins.iter().chain(&carry_advice(&ledger, &forecast)).for_each(|line| text += &format!("{line}\n"));
        let total = summary.total;
        let threads = project.threads().min(summary.total.ran.max(1));
        let (seconds, untimed) =
            groups.iter().fold((0.0, 0), |sum, group| (sum.0 + group.seconds / threads as f64, sum.1 + group.untimed));
        text += &match (total.ran, untimed) {
            (0, _) => format!("All {} of `{}` are up to date.\n", counted(total.cached, "task"), spec.result_set),
            (ran, untimed) if untimed == ran => format!("{} to run, {} cached.\n", counted(ran, "task"), total.cached),
            (ran, 0) => format!(
                "Up to {} to run, in about {}; {} cached.\n",
                counted(ran, "task"),
                duration(seconds),
                total.cached
            ),
            (ran, _) => format!(
                "Up to {} to run, in about {} plus {untimed} never timed; {} cached.\n",
                counted(ran, "task"),
                duration(seconds),
                total.cached
            ),
        };
        if total.committed > 0 {
            text += &format!("Of the cached, {} come from committed results.\n", total.committed);
        }
        if total.carried > 0 {
            text += &format!(
                "Earlier code computed {} of them; `audit` gives the evidence for carrying them.\n",
                total.carried
            );
        }
        let status = u8::from(self.check && (total.ran > 0 || !outdated.is_empty()));
        let mut reply = Reply { status, ..Reply::new(text, summary)? };
        reply.json["outdated"] = json!(outdated);
        (reply.json["groups"], reply.json["seconds"], reply.json["pin_note"]) =
            (json!(groups), json!(seconds), json!(pins));
        Ok(reply)
    }
}

fn describe(group: &Group) -> String {
    let tasks = counted(group.stages.values().sum(), "task");
    let stages = spell_stages(&group.stages);
    let mut text = format!("{tasks} {} run: {stages}\n", if group.certain { "will" } else { "may" });
    group.causes.iter().take(MAX_CAUSES).for_each(|cause| text += &format!("  - {cause}\n"));
    if group.causes.len() > MAX_CAUSES {
        text += &format!("  - and {} more\n", group.causes.len() - MAX_CAUSES);
    }
    text + "\n"
}

/// The published files that are out of date, although their tasks need not run.
fn outdated_files(ledger: &Ledger, forecast: &Forecast) -> Vec<String> {
    let known = ledger.wanted.iter().filter_map(|&id| Some((id, forecast.outputs[id].as_ref()?)));
    let published = known.flat_map(|(id, known)| ledger.plan.tasks[id].published(&known.contents));
    let outdated =
        published.filter_map(|(_, digest, path)| (digest != ledger.manifest.files.get(&path)?.digest).then_some(path));
    outdated.collect()
}

/// One line on the pins that were made by other code, if there are any.
fn pin_note(ledger: &Ledger) -> Option<String> {
    let stale = ledger.pins.iter().filter(|(_, (_, changed))| !changed.is_empty());
    let names = stale.map(|(&id, _)| ledger.plan.name(id)).collect::<Vec<_>>().join(", ");
    (!names.is_empty())
        .then(|| format!("Note: code has changed since these were pinned, which forces nothing: {names}."))
}

/// One line that points to `carry`, if it could save work.
pub fn carry_advice(ledger: &Ledger, forecast: &Forecast) -> Option<String> {
    let tasks = stale_by_code_alone(ledger, forecast);
    (tasks > 0).then(|| {
        format!(
            "Only the code has changed for {}. If it should give the same results, `calibo carry` checks a sample and keeps the rest.",
            counted(tasks, "task")
        )
    })
}
