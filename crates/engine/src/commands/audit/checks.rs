//! The audit's checks, in order.

use std::{collections::BTreeSet, path::Path};

use calibo_base::Result;

use super::{
    derive::derive,
    digests::{check_files, check_pins, check_store},
    findings::Findings,
    recompute::{Sampling, recompute},
    stale::check_standing,
};
use crate::{
    commands::{recheck::Recheck, recomputed::Describe, result_set},
    key::code::Operations,
    plan::expand,
    results::{
        Results, TaskOutput, Trust,
        manifest::Manifest,
        store::{Access, Store},
    },
    run::control::Control,
    spec::Spec,
    survey::Survey,
    system::scratch::Scratch,
};

pub struct Audit<'a> {
    pub operations: &'a Operations,
    /// It must have been opened for an audit.
    pub cache: &'a Store,
    pub allow_stale: bool,
    pub sampling: Sampling,
    pub describe: Describe,
    pub control: &'a Control<'a>,
}

impl Audit<'_> {
    /// Checks the cache, the pins of `spec` and each of `result_sets`.
    pub fn run(&self, spec: &Spec, result_sets: &BTreeSet<String>) -> Result<Findings> {
        let mut findings = Findings::default();
        check_store(self.cache, &mut findings);
        check_pins(&expand(spec, self.operations, &spec.stage_names())?, &mut findings);
        for name in result_sets {
            let outcome = self.check_result_set(&spec.root, name, &mut findings);
            findings.attempt(format!("results/{name}"), outcome);
        }
        if result_sets.is_empty() {
            findings.note("results", "there are no published results to check");
        }
        if self.sampling.count > 0 && findings.checked.recomputed == 0 && findings.tasks.stale == 0 {
            findings.problem("--recompute", "no recorded task could be run again; run `repro` first");
        }
        Ok(findings)
    }

    /// Tasks are run in an empty cache, so nothing that the project's cache holds is taken on trust.
    fn check_result_set(&self, root: &Path, name: &str, findings: &mut Findings) -> Result<()> {
        let manifest = Manifest::read(root, name)?;
        check_files(root, name, &manifest, findings);
        if manifest.is_empty() {
            return Ok(());
        }
        let spec = Spec::load(root, &manifest.selection(name))?;
        let plan = result_set::plan(&spec, self.operations, &manifest)?;
        drop(manifest);
        let scratch = Scratch::new()?;
        let empty = Store::open(scratch.folder(), Access::Write, &|_| ())?;
        let mut results = Results::open(&plan, &empty, &plan.goals, Trust::Manifest.into())?;
        results.home = self.cache;
        let survey = Survey::new(&results);
        if let Some(trouble) = results.manifest.git_trouble(&spec) {
            findings.problem(format!("results/{name}/manifest"), trouble);
        }
        check_standing(&survey, self.allow_stale, findings);
        check_cache(&survey, self.cache, findings);
        let mut recheck = Recheck::new(&survey, self.cache, true);
        derive(&survey, &mut recheck, self.control, findings)?;
        recompute(&survey, &mut recheck, &self.sampling, self.describe, self.control, findings)
    }
}

/// Looks for other outputs in the cache. Under a carried task's new key, one refutes the carry. Under any other it is
/// only outranked, as when a co-author has computed the task anew.
fn check_cache(survey: &Survey, cache: &Store, findings: &mut Findings) {
    let results = survey.results;
    for &id in results.wanted.iter().filter(|&&id| survey.holds(id) && results.plan.tasks[id].leniency.is_none()) {
        let (Some(known), Some(recipe)) = (&survey.recorded[id], survey.recipe(id)) else { continue };
        let mut runs = cache.runs(recipe.key()).into_iter().map(|(key, it)| TaskOutput::of_outcome(cache, key, &it));
        let comparable = runs.find(|run| run.changes().is_empty()).filter(|_| known.changes().is_empty());
        if comparable.is_none_or(|run| run.digest == known.digest) {
            continue;
        } else if known.carried.is_some() && results.committed.other_platform(known).is_none() {
            let message =
                "it was carried, but the cache holds another output from today's code; compute it with `repro --force`";
            findings.problem(results.plan.name(id), message);
        } else {
            findings
                .note(results.plan.name(id), "the cache holds another output under its key; the committed one counts");
        }
    }
}
