//! `calibo audit`

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::atomic::AtomicBool,
    time::{Duration, SystemTime},
};

use calibo_base::Result;
use calibo_engine::{
    audit::{self, Findings, Sampling},
    manifest::{self, Manifest},
    plan::Plan,
    recheck::Recomputed,
    scheduler::Control,
    spec::Spec,
    standing,
    store::{Access, Store},
};
use calibo_ops::study::run_check;
use clap::Args;

use super::{
    output::{Reply, counted},
    progress,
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
        let spec = project.spec()?;
        let store = project.store(Access::Audit)?;
        let mut findings = Findings::default();
        let seed = self
            .seed
            .unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.subsec_micros().into()));
        audit::check_store(&store, &mut findings);
        audit::check_pins(&Plan::new(&spec, &project.registries.operations, &spec.stage_names())?, &mut findings);
        let mut result_sets = manifest::result_sets(&spec.root);
        result_sets.retain(|name| !project.is_specific() || *name == spec.result_set);
        for name in &result_sets {
            let outcome = self.check(&spec, name, &store, seed, project, &mut findings);
            findings.attempt(format!("results/{name}"), outcome);
        }
        if result_sets.is_empty() {
            findings.note("results", "there are no published results to check");
        }
        if self.recompute > 0 && findings.checked.recomputed == 0 && findings.tasks.stale == 0 {
            findings.problem("--recompute", "no recorded task could be run again; run `repro` first");
        }
        let text = self.describe(&findings, seed);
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
        if manifest.is_empty() {
            return Ok(());
        }
        let spec = Spec::load(&current.root, &manifest.selection(name))?;
        let plan = standing::plan(&spec, &project.registries.operations, &manifest)?;
        let published: HashSet<&str> =
            plan.tasks.iter().flat_map(|task| &task.publish).map(|(_, path)| path.as_str()).collect();
        let is_published = |file: &str| {
            published.contains(file) || file.match_indices('/').any(|(slash, _)| published.contains(&file[..=slash]))
        };
        for file in manifest.files.keys().filter(|file| !is_published(file)) {
            let message = "no task publishes it now, so it cannot be checked; `repro` removes it";
            if self.allow_stale { findings.note(file, message) } else { findings.problem(file, message) }
        }
        let sampling = Sampling {
            count: self.recompute,
            seed,
            budget: self.time.unwrap_or(Duration::from_secs((self.recompute as u64).saturating_mul(2).max(60))),
            inspect: &|run: &Recomputed| run_check::check(run.output, &run.dependents, run.is_identical),
        };
        let control = Control {
            machine: project.machine(),
            keep_going: true,
            interrupted: &AtomicBool::new(false),
            deadline: None,
            on_progress: &progress::display(),
        };
        audit::check_tasks(&plan, store, self.allow_stale, &sampling, &control, findings)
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
            let operation = |class: &str| class.split('(').next().unwrap_or(class).to_owned();
            let mut kinds = BTreeMap::<String, [usize; 2]>::new();
            for class in carried {
                let [checked, tasks] = kinds.entry(operation(&class.class)).or_default();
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
        if findings.can_carry {
            text += "Some are stale by their code alone. `calibo carry` keeps those whose results have not changed.\n";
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
