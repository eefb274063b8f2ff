//! Bringing targets up to date, and counting what that took.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    time::Instant,
};

use calibo_base::{Error, Result};
use serde::Serialize;

use super::{
    publish::{Publication, publish},
    recomputed::Describe,
    repin,
    replication::{self, Comparison},
};
use crate::{
    key::reads::Read,
    plan::TaskId,
    results::{Mode, Origin, Results, TaskOutput, store::Usage},
    run::{control::Control, pool, slurm, update::Update},
    spec::slurm::Settings,
    survey::{State, Survey},
    system::{scratch, tree::PUBLISHED},
    watch,
};

/// What `repro` is asked to do.
#[derive(Debug, Default)]
pub struct Request {
    pub targets: Vec<String>,
    /// Only the goals with these coordinates are wanted.
    pub conditions: Vec<String>,
    pub mode: Mode,
    pub is_dry_run: bool,
    pub on_slurm: bool,
    pub keep_going: bool,
    pub keep_failed: bool,
    pub deadline: Option<Instant>,
}

/// How many tasks ended in each way.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub ran: usize,
    pub cached: usize,
    pub failed: usize,
    /// The tasks that never started because of a failure, an interruption or the deadline.
    pub skipped: usize,
    /// How many of the cached tasks are known only from a manifest.
    pub committed: usize,
    /// How many of the cached tasks were computed by earlier code.
    pub carried: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub total: Counts,
    pub stages: BTreeMap<String, Counts>,
    #[serde(skip)]
    pub failures: Vec<Error>,
    #[serde(skip)]
    pub publication: Publication,
    /// How the results compare with those that each result set lists under the same keys.
    pub compared: Vec<Comparison>,
    pub result_set: String,
    /// The names of `stages`, each after those that it takes inputs from.
    #[serde(skip)]
    pub order: Vec<String>,
    /// Whether one of them is committed in parts.
    #[serde(skip)]
    pub has_parts: bool,
    /// The paths that the goals publish.
    #[serde(skip)]
    pub published: Vec<String>,
    /// What the study has to say once the targets are up to date.
    #[serde(skip)]
    pub messages: Vec<String>,
}

pub fn dry_run(survey: &Survey) -> Summary {
    Summary::count(survey.results, |id, counts| match survey.may_run(id) {
        true => counts.ran += 1,
        false => counts.add_cached(survey.output(id).filter(|_| survey.state(id) <= State::Current)),
    })
}

/// Runs the tasks that are out of date, on Slurm if `cluster` is given, and then publishes or pins the results.
pub fn repro(mut survey: Survey, control: &Control, cluster: Option<&Settings>, describe: Describe) -> Result<Summary> {
    let results = survey.results;
    let plan = results.plan;
    scratch::sweep();
    let Update { survey, ran, failures } = match cluster {
        None => pool::with(results, control, |executor| Update::run(survey, control, executor))?,
        Some(settings) => slurm::with(results, settings, control, |executor| {
            // The jobs of an earlier run may have left results.
            survey.renew();
            Update::run(survey, control, executor)
        })?,
    };
    let outputs = survey.into_finished();
    let mut summary = Summary::count(results, |id, counts| match &outputs[id] {
        _ if ran.contains(&id) => counts.ran += 1,
        _ if failures.contains_key(&id) => counts.failed += 1,
        Some(known) => counts.add_cached(Some(known)),
        None => counts.skipped += 1,
    });
    // A cache that cannot be written to is not cleaned either, so it need not know who uses it.
    let used = outputs.iter().flatten().filter(|known| known.origin == Origin::Stored).map(|known| known.key);
    drop(Usage::of_runs(results.store.folder(), &plan.spec.root).add(used));
    for &id in &results.repinned {
        repin::save_parts(results, id, &outputs, results.mode.force)?;
        summary
            .publication
            .set_aside
            .extend(repin::save(results, id, &outputs)?.map(|path| path.display().to_string()));
    }
    if !results.mode.repin {
        summary.compared = replication::compare(results, &outputs, describe);
        let own =
            summary.compared.iter().filter(|it| it.result_set == plan.spec.result_set).flat_map(|it| &it.differences);
        let refuted: Vec<TaskId> = own.filter(|it| it.is_carried).map(|it| it.id).collect();
        results.note_outranked(&outputs)?;
        summary.publication = publish(results, &outputs, &refuted, results.mode.force)?;
    }
    let name = |(id, error): (TaskId, Error)| {
        error.context(format_args!("{} failed", plan.name(id))).at(&plan.stage_of(id).place)
    };
    let messages =
        plan.spec.messages.iter().filter(|(target, _)| plan.targets.contains(target)).flat_map(|(_, all)| all);
    let overtaken = overtaken(results, &outputs);
    Ok(Summary {
        failures: failures.into_iter().chain(overtaken).map(name).collect(),
        published: plan.goals.iter().flat_map(|&id| &plan.tasks[id].publish).map(|(_, path)| path.clone()).collect(),
        messages: messages.filter_map(|it| it.text(&plan.spec.root).transpose()).collect::<Result<_>>()?,
        ..summary
    })
}

/// The tasks that have read a published file by its path, and whose results are stale now that it has been replaced.
fn overtaken(results: &Results, outputs: &[Option<TaskOutput>]) -> Vec<(TaskId, Error)> {
    let mut known = HashSet::new();
    let is_replaced = |read: &&Read| {
        let is_published = PUBLISHED.iter().any(|folder| Path::new(&read.item.name).starts_with(folder));
        is_published && read.item.is_in_project() && watch::state(&read.item) != read.state
    };
    let first = |&id: &TaskId| {
        let seen = outputs[id].as_ref()?.seen.as_ref().filter(|seen| known.insert(seen.digest))?;
        let item = &seen.reads.items.iter().find(is_replaced)?.item;
        let error = Error::failure(format!("it read {item} by its path, and this run has since replaced that"));
        Some((id, error.hint("name the stage that makes it under `inputs`, so that it runs first")))
    };
    results.wanted.iter().filter(|&&id| !results.is_pinned(id)).filter_map(first).collect()
}

impl Counts {
    fn add_cached(&mut self, known: Option<&TaskOutput>) {
        self.cached += 1;
        self.committed += usize::from(known.is_some_and(|known| known.origin == Origin::Committed));
        self.carried += usize::from(known.is_some_and(|known| known.carried.is_some()));
    }
}

impl Summary {
    fn count(results: &Results, add: impl Fn(TaskId, &mut Counts)) -> Self {
        let mut summary = Self { result_set: results.plan.spec.result_set.clone(), ..Self::default() };
        for ids in results.plan.by_stage(&results.wanted) {
            let stage = results.plan.stage_of(ids[0]);
            let counts = summary.stages.entry(stage.name.clone()).or_default();
            for &id in ids {
                add(id, counts);
                add(id, &mut summary.total);
            }
            summary.order.push(stage.name.clone());
            summary.has_parts |= stage.is_in_parts;
        }
        summary
    }
}
