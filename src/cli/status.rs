//! `calibo status`

use calibo_base::Result;
use calibo_engine::{
    explain::{Group, explain, stale_by_code_alone},
    forecast::Forecast,
    ledger::Ledger,
    outline::spell_stages,
    plan::Plan,
    publish::{Occupant, occupant},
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
    /// Exit with 1 if anything would run, or a published file is missing, edited or out of date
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
        let (edited, outdated) = outdated_files(&ledger, &forecast)?;
        if let Some(first) = outdated.first() {
            let files = counted(outdated.len(), "published file");
            text += &format!("`repro` would replace {files} from the cache, such as {first}.\n");
        }
        text.extend(edited.iter().take(MAX_GROUPS).map(|file| edited_note(file) + "\n"));
        let trouble = git_note(&ledger);
        text.extend(trouble.iter().map(|line| format!("{line}\n")));
        pins.iter().chain(&carry_advice(&ledger, &forecast)).for_each(|line| text += &format!("{line}\n"));
        let is_in_order = outdated.is_empty() && edited.is_empty() && trouble.is_none();
        let total = summary.total;
        let threads = project.threads().min(summary.total.ran.max(1));
        let (seconds, untimed) =
            groups.iter().fold((0.0, 0), |sum, group| (sum.0 + group.seconds / threads as f64, sum.1 + group.untimed));
        text += &match (total.ran, untimed) {
            (0, _) if !is_in_order => {
                format!("No task needs to run, but results/{} is not in order.\n", spec.result_set)
            }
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
        let status = u8::from(self.check && (total.ran > 0 || !is_in_order));
        let mut reply = Reply { status, ..Reply::new(text, summary)? };
        (reply.json["outdated"], reply.json["edited"]) = (json!(outdated), json!(edited));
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

/// The published files that are not as they should be, although their tasks need not run: those that someone has
/// edited, and those that are missing or out of date.
fn outdated_files(ledger: &Ledger, forecast: &Forecast) -> Result<(Vec<String>, Vec<String>)> {
    let (root, manifest) = (&ledger.plan.spec.root, &ledger.manifest);
    let (mut edited, mut outdated) = (Vec::new(), Vec::new());
    let known = ledger.wanted.iter().filter_map(|&id| Some((id, forecast.outputs[id].as_ref()?)));
    for (_, digest, path) in known.flat_map(|(id, known)| ledger.plan.tasks[id].published(&known.contents)) {
        let listed = manifest.files.get(&path).map(|file| file.digest);
        match occupant(root, &path)? {
            Occupant::File(found) if found == digest && listed == Some(digest) => {}
            Occupant::File(found) if found != digest && listed != Some(found) && !manifest.is_merged(root, &path) => {
                edited.push(path)
            }
            _ => outdated.push(path),
        }
    }
    Ok((edited, outdated))
}

pub fn edited_note(file: &str) -> String {
    format!("{file} was edited by hand, and is kept as it is. To publish the computed one, move it away or delete it.")
}

/// One line on what git has left half done in the manifest, if anything.
pub fn git_note(ledger: &Ledger) -> Option<String> {
    let spec = ledger.plan.spec;
    ledger.manifest.git_trouble(spec).map(|trouble| format!("results/{}/manifest: {trouble}.", spec.result_set))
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
