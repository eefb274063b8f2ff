//! `calibo audit`

use std::{sync::atomic::AtomicBool, time::SystemTime};

use clap::Args;

use super::{
    output::{Reply, counted},
    progress,
    project::Project,
};
use crate::{
    engine::{
        audit::{self, Findings, Recomputed, Sampling},
        manifest::{self, Manifest},
        plan::Plan,
        scheduler::Control,
        spec::Spec,
        store::{Access, Store},
    },
    error::Result,
    ops::run_check,
};

#[derive(Args)]
pub struct Audit {
    /// Also run N sampled optimisations of each result set again, from nothing, and compare
    #[arg(long, value_name = "N", default_value_t = 0)]
    recompute: usize,
    /// Which sample to take [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Audit {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let (spec, store, mut findings) = (project.spec()?, project.store(Access::Read)?, Findings::default());
        let seed = self
            .seed
            .unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.subsec_micros().into()));
        audit::check_store(&store, &mut findings);
        audit::check_pins(&Plan::new(&spec, &project.parts.operations, &spec.stage_names())?, &mut findings);
        let mut result_sets = manifest::result_sets(&spec.root);
        result_sets.retain(|name| !project.is_specific() || *name == spec.result_set);
        for name in &result_sets {
            let outcome = self.check(&spec, name, &store, seed, project, &mut findings);
            findings.attempt(format!("results/{name}"), outcome);
        }
        if result_sets.is_empty() {
            findings.note("results", "there are no published results to check");
        }
        if self.recompute > 0 && findings.checked.recomputed == 0 {
            findings.problem("--recompute", "no recorded task could be run again; run `repro` first");
        }

        let labelled = findings
            .notes
            .iter()
            .map(|note| ("note", note))
            .chain(findings.problems.iter().map(|problem| ("PROBLEM", problem)));
        let mut text: String =
            labelled.map(|(kind, finding)| format!("{kind}: {}: {}\n", finding.subject, finding.message)).collect();
        let checked = &findings.checked;
        let counts = [
            counted(checked.records, "cached record"),
            counted(checked.pins, "pin"),
            counted(checked.files, "published file"),
        ];
        text += &format!(
            "Checked {}, {} and {}, of which {} were derived again.\n",
            counts[0], counts[1], counts[2], checked.derived
        );
        if self.recompute > 0 {
            text += &format!("Recomputed {} from nothing (--seed {seed}).\n", counted(checked.recomputed, "task"));
        }
        text += &if findings.problems.is_empty() {
            "No problems.\n".to_owned()
        } else {
            counted(findings.problems.len(), "problem") + ".\n"
        };
        let mut reply = Reply { status: u8::from(!findings.problems.is_empty()), ..Reply::new(text, &findings)? };
        reply.json["seed"] = seed.into();
        Ok(reply)
    }

    fn check(
        &self,
        current: &Spec,
        name: &str,
        store: &Store,
        seed: u64,
        project: &Project,
        findings: &mut Findings,
    ) -> Result<()> {
        let manifest = Manifest::read(&current.root, name)?;
        audit::check_files(&current.root, name, &manifest, findings);
        if manifest.files.is_empty() {
            return Ok(());
        }
        let spec = Spec::load(&current.root, &manifest.selection(name))?;
        let mut stages = spec.stage_names();
        stages.retain(|stage| manifest.files.values().any(|file| file.stage == *stage));
        let plan = Plan::new(&spec, &project.parts.operations, &stages)?;
        for file in manifest
            .files
            .keys()
            .filter(|file| !plan.tasks.iter().flat_map(|task| &task.publish).any(|(_, path)| path == *file))
        {
            findings.problem(file, "no task publishes it now, so it cannot be checked; `repro` removes it");
        }
        audit::derive(&plan, store, findings)?;
        if self.recompute == 0 {
            return Ok(());
        }
        let inspect = |run: &Recomputed| run_check::check(run.output, &run.dependents, run.is_identical);
        let control = Control {
            threads: project.threads(),
            keep_going: true,
            interrupted: &AtomicBool::new(false),
            on_progress: &progress::display(),
        };
        audit::recompute(
            &plan,
            store,
            &Sampling { count: self.recompute, seed, operation: "bo", inspect: &inspect },
            &control,
            findings,
        )
    }
}
