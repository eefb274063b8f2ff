//! `calibo status`

use calibo_base::Result;
use calibo_engine::{
    commands::status::{self, Advice, Group},
    plan::outline::spell_stages,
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
        let status = project.open()?.status(&self.targets)?;
        let status::Status { summary, groups, edited, outdated, other_software, pins_of_other_code, advice } = &status;
        let pins = (!pins_of_other_code.is_empty()).then(|| {
            format!(
                "Note: code has changed since these were pinned, which forces nothing: {}.",
                pins_of_other_code.join(", ")
            )
        });
        let mut text: String = groups.iter().take(MAX_GROUPS).map(describe).collect();
        if groups.len() > MAX_GROUPS {
            text += &format!("… and {} more groups, which --json lists.\n", groups.len() - MAX_GROUPS);
        }
        if let Some(first) = outdated.first() {
            let files = counted(outdated.len(), "published file");
            text += &format!("`repro` would replace {files} from the cache, such as {first}.\n");
        }
        text.extend(edited.iter().take(MAX_GROUPS).map(|file| edited_note(file) + "\n"));
        if !other_software.is_empty() {
            text += "Some results were computed on another machine, or before this cache was made. They stand until a task of their stage must run here:\n";
            for (change, stages) in other_software.iter().take(MAX_GROUPS) {
                text += &format!("  - {change} ({})\n", Vec::from_iter(stages.iter().cloned()).join(", "));
            }
        }
        text.extend(pins.clone().into_iter().chain(advice_lines(advice)).map(|line| line + "\n"));
        let is_in_order = outdated.is_empty() && edited.is_empty() && advice.git_trouble.is_none();
        let total = summary.total;
        let threads = project.threads().min(summary.total.ran.max(1));
        let (seconds, untimed) =
            groups.iter().fold((0.0, 0), |sum, group| (sum.0 + group.seconds / threads as f64, sum.1 + group.untimed));
        text += &match (total.ran, untimed) {
            (0, _) if !is_in_order => {
                format!("No task needs to run, but results/{} is not in order.\n", summary.result_set)
            }
            (0, _) => format!("All {} of `{}` are up to date.\n", counted(total.cached, "task"), summary.result_set),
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
        let mut reply = Reply::new(text, &status)?;
        reply.status = u8::from(self.check && (total.ran > 0 || !is_in_order));
        (reply.json["seconds"], reply.json["pin_note"]) = (json!(seconds), json!(pins));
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

pub fn edited_note(file: &str) -> String {
    format!("{file} was edited by hand, and is kept as it is. To publish the computed one, move it away or delete it.")
}

pub fn advice_lines(advice: &Advice) -> impl Iterator<Item = String> {
    let carry = (advice.carriable > 0).then(|| {
        format!(
            "Only the code or the software has changed for {}. If it should give the same results, `calibo carry` checks a sample and keeps the rest.",
            counted(advice.carriable, "task")
        )
    });
    advice.git_trouble.clone().into_iter().chain(carry)
}
