//! `calibo status`

use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, counted, duration},
    project::Project,
};
use crate::{
    engine::{
        explain::{Group, explain},
        forecast::Forecast,
        ledger::Ledger,
        plan::Plan,
        repro::{self, Mode},
        store::Access,
    },
    error::Result,
};

const MOST_GROUPS: usize = 30;
const MOST_CAUSES: usize = 8;

#[derive(Args)]
pub struct Status {
    /// Targets or stages [default: all]
    targets: Vec<String>,
}

impl Status {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let (spec, store) = (project.spec()?, project.store(Access::Peek)?);
        let plan = Plan::new(&spec, &project.parts.operations, &self.targets)?;
        let ledger = repro::ledger(&plan, &store, Mode::default())?;
        let forecast = Forecast::new(&ledger, &|_| false);
        let (summary, groups, pins) =
            (repro::dry_run(&ledger, &forecast), explain(&ledger, &forecast), pin_note(&ledger));

        let mut text: String = groups.iter().take(MOST_GROUPS).map(describe).collect();
        if groups.len() > MOST_GROUPS {
            text += &format!("… and {} more groups, which --json lists.\n", groups.len() - MOST_GROUPS);
        }
        pins.iter().for_each(|line| text += &format!("{line}\n"));
        let (total, threads) = (summary.total, project.threads().min(summary.total.ran.max(1)));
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
        let mut reply = Reply::new(text, summary)?;
        (reply.json["groups"], reply.json["seconds"], reply.json["pin_note"]) =
            (json!(groups), json!(seconds), json!(pins));
        Ok(reply)
    }
}

fn describe(group: &Group) -> String {
    let tasks = counted(group.stages.values().sum(), "task");
    let stages: Vec<String> = group
        .stages
        .iter()
        .map(|(name, &tasks)| if tasks == 1 { name.clone() } else { format!("{name} ({tasks})") })
        .collect();
    let mut text = format!("{tasks} {} run: {}\n", if group.certain { "will" } else { "may" }, stages.join(", "));
    group.causes.iter().take(MOST_CAUSES).for_each(|cause| text += &format!("  - {cause}\n"));
    if group.causes.len() > MOST_CAUSES {
        text += &format!("  - and {} more\n", group.causes.len() - MOST_CAUSES);
    }
    text + "\n"
}

/// One line on the pins that were made by other code, if there are any.
pub fn pin_note(ledger: &Ledger) -> Option<String> {
    let stale = ledger.pins.iter().filter(|(_, (_, changed))| !changed.is_empty());
    let names = stale.map(|(&id, _)| ledger.plan.name(id)).collect::<Vec<_>>().join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "Note: code has changed since these were pinned, which forces nothing: {names}. `audit` lists the files."
        )
    })
}
