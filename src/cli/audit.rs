//! `calibo audit`

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use calibo_base::Result;
use calibo_engine::commands::audit::{Findings, Sampling};
use calibo_ops::study::run_check;
use clap::Args;

use super::{
    output::{Reply, counted},
    project::Project,
};

#[derive(Args)]
pub struct Audit {
    /// Also run N sampled tasks of each result set again, of every kind, and compare
    #[arg(long, value_name = "N", default_value_t = 0)]
    recompute: usize,
    /// Which sample to take [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Start no sampled task after this long, such as 10m [default: 2 s for each task, and at least a minute]
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Check integrity only: name stale results, but do not count them as problems
    #[arg(long)]
    allow_stale: bool,
}

impl Audit {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let seed = self
            .seed
            .unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.subsec_micros().into()));
        let sampling = Sampling {
            count: self.recompute,
            seed,
            budget: self.time.unwrap_or(Duration::from_secs((self.recompute as u64).saturating_mul(2).max(60))),
            inspect: |run| run_check::check(run.output, &run.dependents, run.is_identical),
        };
        let findings = project.open()?.audit(self.allow_stale, sampling)?;
        let text = self.describe(&findings, seed);
        let mut reply = Reply { status: u8::from(!findings.problems.is_empty()), ..Reply::new(text, &findings)? };
        reply.json["seed"] = seed.into();
        Ok(reply)
    }

    fn describe(&self, findings: &Findings, seed: u64) -> String {
        let Findings { notes, problems, checked, tasks, carried, .. } = findings;
        let labelled =
            notes.iter().map(|note| ("note", note)).chain(problems.iter().map(|problem| ("PROBLEM", problem)));
        let mut text: String =
            labelled.map(|(kind, finding)| format!("{kind}: {}: {}\n", finding.subject, finding.message)).collect();
        text += &format!(
            "Checked {}, {} and {}, and derived {} again.\n",
            counted(checked.records, "cached record"),
            counted(checked.pins, "pin"),
            counted(checked.files, "published file"),
            checked.derived
        );
        text += &format!(
            "Of the results' tasks, {} are current, {} carried and {} stale.\n",
            tasks.current, tasks.carried, tasks.stale
        );
        if !carried.is_empty() {
            let mut kinds = BTreeMap::<&str, [usize; 2]>::new();
            for class in carried {
                let [checked, tasks] = kinds.entry(&class.operation).or_default();
                (*checked, *tasks) = (*checked + class.checked, *tasks + class.tasks);
            }
            let kinds: Vec<String> =
                kinds.iter().map(|(kind, [checked, tasks])| format!("{kind} {checked} of {tasks}")).collect();
            text += &format!(
                "Earlier code computed the carried ones. When they were carried, these gave the same bytes again: {}.\n\
                 A sample is evidence, not proof; --json gives the bound for each class.\n",
                kinds.join(", ")
            );
        }
        if findings.lenient.tasks > 0 {
            text += &format!(
                "A declared `tolerance` or `not_compared` covers {}, of which {} gave other bytes here and relied on it.\n",
                counted(findings.lenient.tasks, "task"),
                findings.lenient.differed
            );
        }
        if findings.unwatched > 0 {
            text += &format!(
                "For {}, a program was not watched, so a file or a package that it read may have changed unseen.\n",
                counted(findings.unwatched, "task")
            );
        }
        if findings.can_carry {
            text += "Some are stale by their code or software alone. `calibo carry` keeps those whose results have not changed.\n";
        }
        if self.recompute > 0 {
            let kinds: Vec<&str> = findings.kinds.keys().map(String::as_str).collect();
            let kinds =
                if kinds.is_empty() { String::new() } else { format!(", of these kinds: {}", kinds.join(", ")) };
            text += &format!(
                "Recomputed {} with an empty cache (--seed {seed}){kinds}.\n",
                counted(checked.recomputed, "task")
            );
            let mut skipped = BTreeMap::<&str, BTreeSet<&str>>::new();
            for kind in &findings.skipped {
                skipped.entry(kind.reason).or_default().insert(&kind.kind);
            }
            for (reason, kinds) in skipped {
                text += &format!("Skipped {}: {reason}.\n", Vec::from_iter(kinds).join(", "));
            }
        }
        text + &if problems.is_empty() {
            "No problems.\n".to_owned()
        } else {
            counted(problems.len(), "problem") + ".\n"
        }
    }
}
