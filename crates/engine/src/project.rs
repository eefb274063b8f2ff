//! The one door to the engine. A `Project` opens what each command needs, under the lock that it needs.

use std::{
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use calibo_base::{Error, Result};

use crate::{
    commands::{
        archive::{self, Archive},
        audit::{Audit, Findings, Sampling},
        carry::{self, Carrying},
        gc::{self, Sweep},
        recomputed::Describe,
        repro::{self, Request, Summary},
        result_set,
        status::{self, Advice, Status},
        transfer::{self, Transfer},
    },
    key::code::Operations,
    plan::{Plan, TaskId, expand, matching},
    results::{
        Mode, Results,
        manifest::{self, Manifest},
        store::{Access, Store},
    },
    run::control::{Control, Machine, Progress},
    spec::{Selection, Spec, resources::Capacity, slurm::Settings},
    survey::Survey,
};

pub struct Project<'a> {
    /// The folder of `pipeline.toml`.
    pub root: PathBuf,
    pub cache: PathBuf,
    pub selection: Selection,
    pub operations: &'a Operations,
    pub capacity: Capacity,
    pub describe: Describe,
    /// It gets a sentence on anything that takes time, or that the user should know.
    pub note: fn(&str),
    pub on_progress: Box<dyn Fn(Progress)>,
    /// It is called just before tasks start, and returns the flag that stops them.
    pub watch_for_interrupt: fn() -> &'static AtomicBool,
}

impl Project<'_> {
    pub fn spec(&self) -> Result<Spec> {
        Spec::load(&self.root, &self.selection)
    }

    /// The variant of the study that gave the result set `name`, with its manifest, unless that set is empty.
    pub fn result_set(&self, name: &str) -> Result<Option<(Spec, Manifest)>> {
        let manifest = Some(Manifest::read(&self.root, name)?).filter(|manifest| !manifest.is_empty());
        manifest.map(|manifest| Ok((Spec::load(&self.root, &manifest.selection(name))?, manifest))).transpose()
    }

    /// Plans `targets`, or `all` if there are none.
    pub fn plan<'p>(&'p self, spec: &'p Spec, targets: &[String]) -> Result<Plan<'p>> {
        expand(spec, self.operations, targets)
    }

    /// Surveys `goals` without waiting for a run, and calls `look` on the survey.
    pub fn survey<T>(
        &self,
        plan: &Plan,
        goals: &[TaskId],
        mode: Mode,
        look: impl FnOnce(&Survey) -> Result<T>,
    ) -> Result<T> {
        look(&Survey::new(&Results::open(plan, &self.store(Access::Peek)?, goals, mode)?))
    }

    pub fn status(&self, targets: &[String]) -> Result<Status> {
        self.with_results(targets, Access::Peek, |results| status::status(&Survey::new(results)))
    }

    /// `advise` is called before any task runs.
    pub fn repro(&self, request: &Request, advise: impl FnOnce(&Advice)) -> Result<Summary> {
        let spec = self.spec()?;
        let mut plan = self.plan(&spec, &request.targets)?;
        if !request.conditions.is_empty() {
            plan.narrow(matching(&plan, &request.conditions)?);
        }
        let cluster = Some(Settings::read(spec.slurm.as_ref(), &spec.vars)?).filter(|_| request.on_slurm);
        let store = self.store(if request.is_dry_run { Access::Peek } else { Access::Write })?;
        let results = Results::open(&plan, &store, &plan.goals, request.mode)?;
        results.given.require_available()?;
        let survey = Survey::new(&results);
        advise(&Advice::of(&survey));
        if request.is_dry_run {
            return Ok(repro::dry_run(&survey));
        }
        let mut control = self.control((self.watch_for_interrupt)());
        (control.keep_going, control.deadline) = (request.keep_going, request.deadline);
        control.machine.keep_failed = request.keep_failed;
        repro::repro(survey, &control, cluster.as_ref(), self.describe)
    }

    /// Audits the selected result set, or every one if the selection names none.
    pub fn audit(&self, allow_stale: bool, sampling: Sampling) -> Result<Findings> {
        let spec = self.spec()?;
        let mut result_sets = manifest::result_sets(&self.root);
        result_sets.retain(|name| self.selection == Selection::default() || *name == spec.result_set);
        let (cache, never) = (self.store(Access::Audit)?, AtomicBool::new(false));
        let control = &self.control(&never);
        Audit { operations: self.operations, cache: &cache, allow_stale, sampling, describe: self.describe, control }
            .run(&spec, &result_sets)
    }

    /// Carries `targets`, or the whole result set if there are none.
    pub fn carry(&self, targets: &[String], sample: usize) -> Result<Carrying> {
        let name = self.spec()?.result_set;
        let store = self.store(Access::Write)?;
        let Some((spec, manifest)) = self.result_set(&name)? else {
            return Err(Error::input(format!("there are no results in results/{name} to carry"))
                .hint("name the result set with --profile or --tag, or make it with `repro`"));
        };
        let plan = match targets {
            [] => result_set::plan(&spec, self.operations, &manifest)?,
            _ => self.plan(&spec, targets)?,
        };
        drop(manifest);
        carry::carry(&plan, &store, sample, self.describe, &self.control((self.watch_for_interrupt)()))
    }

    pub fn gc(&self, options: gc::Options) -> Result<Sweep> {
        // The first reading avoids making a cache outside a study. The second happens under the lock, since the study
        // may have changed while we waited for another run.
        self.spec()?;
        let store = self.store(if options.dry_run { Access::Peek } else { Access::Write })?;
        gc::collect(&self.spec()?, self.operations, &store, options)
    }

    /// Returns how many results it wrote.
    pub fn export(&self, targets: &[String], path: &Path, with_logs: bool) -> Result<usize> {
        self.with_results(targets, Access::Read, |results| archive::export(results, path, with_logs))
    }

    /// Returns how many results the archive holds.
    pub fn import(&self, path: &Path) -> Result<usize> {
        let archive = Archive::open(path)?;
        archive.import(&self.store(Access::Write)?).map(|()| archive.tasks)
    }

    pub fn push(&self, targets: &[String], remote: &Path, with_logs: bool) -> Result<Transfer> {
        self.with_results(targets, Access::Read, |results| {
            results.given.require_available()?;
            transfer::push(results, &Store::open(remote, Access::Append, &self.note)?, with_logs, &self.on_progress)
        })
    }

    pub fn pull(&self, targets: &[String], remote: &Path) -> Result<Transfer> {
        if !remote.join("format").is_file() {
            return Err(Error::input(format!("{} is not a cache", remote.display()))
                .hint("check the path, and that its file system is mounted; `calibo push` makes one"));
        }
        self.with_results(targets, Access::Write, |results| {
            transfer::pull(results, &Store::open(remote, Access::Peek, &self.note)?, &self.on_progress)
        })
    }

    fn with_results<T>(
        &self,
        targets: &[String],
        access: Access,
        work: impl FnOnce(&Results) -> Result<T>,
    ) -> Result<T> {
        let spec = self.spec()?;
        let plan = self.plan(&spec, targets)?;
        work(&Results::open(&plan, &self.store(access)?, &plan.goals, Mode::default())?)
    }

    fn store(&self, access: Access) -> Result<Store> {
        Store::open(&self.cache, access, &self.note)
    }

    fn control<'c>(&'c self, interrupted: &'c AtomicBool) -> Control<'c> {
        let machine = Machine { capacity: self.capacity, keep_failed: false };
        Control { machine, keep_going: true, interrupted, deadline: None, on_progress: &self.on_progress }
    }
}
