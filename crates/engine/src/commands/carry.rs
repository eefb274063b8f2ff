//! Keeps old results under new code, once a sample of each class of task has given the same bytes with that code.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use calibo_base::Result;
use rand::RngExt;
use serde::Serialize;

use super::{carried_programs as programs, recheck::Recheck, recomputed::Describe, repro::repro};
use crate::{
    inputs::found,
    key::digest::Digest,
    plan::{Plan, TaskId, outline},
    results::{
        Mode, Results, Trust,
        manifest::{Carry, Evidence},
        store::Store,
    },
    run::control::Control,
    survey::{State, Survey},
    system::platform::platform,
};

/// A task is too costly to draw at random if more tasks than this must run before it, as when it gathers many.
const MAX_ANCESTORS: usize = 3;

/// What became of the tasks of one class that one version of the code computed.
#[derive(Debug, Serialize)]
pub struct Class {
    pub class: String,
    /// The stage, if the tasks run a user's program. A sample of one script says nothing of another.
    pub stage: Option<String>,
    pub from: Digest,
    pub to: Digest,
    /// The number of tasks. Those that share a key count once.
    pub tasks: usize,
    pub checked: usize,
    pub differed: usize,
    pub carried: bool,
    /// The share of a carried class that could differ unseen, at 95% confidence.
    pub bound: Option<f64>,
    /// The first task that differed, and how.
    pub difference: Option<String>,
}

#[derive(Debug, Default)]
pub struct Carrying {
    pub classes: Vec<Class>,
    /// How many tasks are still stale afterwards.
    pub stale: usize,
}

/// The tasks of a class that are stale only because their code has changed.
#[derive(Default)]
struct Population {
    /// One task for each distinct key.
    tasks: Vec<TaskId>,
    groups: BTreeSet<String>,
    sample: Vec<TaskId>,
}

/// Carries every class it can among the plan's goals and their ancestors, and records that in the manifest.
pub fn carry(plan: &Plan, store: &Store, sample: usize, describe: Describe, control: &Control) -> Result<Carrying> {
    let classes = carry_classes(plan, store, sample, describe, control)?;
    if control.is_interrupted() {
        return Ok(Carrying::default());
    }
    refresh_reports(plan, store, describe, control)?;
    let results = Results::open(plan, store, &plan.goals, Trust::Manifest.into())?;
    let survey = Survey::new(&results);
    Ok(Carrying { classes, stale: results.wanted.iter().filter(|&&id| survey.is_stale(id)).count() })
}

fn carry_classes(
    plan: &Plan,
    store: &Store,
    sample: usize,
    describe: Describe,
    control: &Control,
) -> Result<Vec<Class>> {
    let mode = Mode { needs_own_software: true, ..Trust::Manifest.into() };
    let results = Results::open(plan, store, &plan.goals, mode)?;
    let survey = Survey::new(&results);
    let mut populations = populations(&survey);
    let mut recheck = Recheck::new(&survey, store, false);
    for population in populations.values_mut() {
        population.sample = draw(&survey, &recheck, &population.tasks, sample);
    }
    let drawn: Vec<TaskId> = populations.values().flat_map(|population| population.sample.clone()).collect();
    recheck.run(&drawn, control)?;
    if control.is_interrupted() {
        return Ok(Vec::new());
    }

    // Any task that differed counts against its class, even if it ran only to supply another task's input.
    let mut differing = BTreeMap::<Name, Vec<TaskId>>::new();
    for &id in
        recheck.fresh.keys().filter(|&&id| !recheck.agrees(id) || programs::new_data(&survey, &recheck, id).is_some())
    {
        differing.entry(class_of(plan, id)).or_default().push(id);
    }
    let (mut classes, mut evidence, mut carried_tasks) = (Vec::new(), Vec::new(), Vec::new());
    for ((class, from), Population { tasks, groups, sample }) in populations {
        let differs = differing.get(&class).map_or(&[][..], Vec::as_slice);
        let differed = tasks.iter().filter(|id| differs.contains(id)).count();
        let checked = sample.iter().filter(|id| recheck.agrees(**id) && !differs.contains(id)).count() + differed;
        let code = &plan.tasks[tasks[0]].shared.code;
        let to = code.digest;
        let found = (differs.is_empty() && checked > 0).then(|| {
            let programs = programs::carried_to(&survey, &recheck, &tasks, &sample);
            Arc::new(Evidence { class: code.class(), from, to, checked, tasks: tasks.len(), groups, programs })
        });
        classes.push(Class {
            class: class.0,
            stage: class.1,
            from,
            to,
            tasks: tasks.len(),
            checked,
            differed,
            carried: found.is_some(),
            bound: found.as_deref().map(Evidence::bound),
            difference: differs.first().map(|&id| difference(&survey, &recheck, id, describe)),
        });
        carried_tasks.extend(found.as_ref().map(|_| tasks[0]));
        evidence.extend(found);
    }
    if !evidence.is_empty() {
        let mut manifest = results.manifest.clone();
        manifest.carries.push(Arc::new(Carry::new(platform(), evidence, outline::code(plan, carried_tasks))));
        manifest.write(&plan.spec.root, &plan.spec.result_set)?;
    }
    Ok(classes)
}

/// The name of a class, and its stage if it runs programs.
type Name = (String, Option<String>);

fn class_of(plan: &Plan, id: TaskId) -> Name {
    let stage = found::has_program(&plan.tasks[id].params()).then(|| plan.stage_of(id).name.clone());
    (plan.tasks[id].shared.code.class(), stage)
}

/// Groups the tasks that could be carried by their class and by the code that computed them.
fn populations(survey: &Survey) -> BTreeMap<(Name, Digest), Population> {
    let Results { plan, committed, .. } = survey.results;
    let mut populations = BTreeMap::<_, Population>::new();
    let mut keys = HashSet::new();
    for (&id, &from) in survey.carriable.iter().filter(|&(&id, _)| !plan.tasks[id].is_report()) {
        let Some(listed) = committed.named(id) else { continue };
        let population = populations.entry((class_of(plan, id), from)).or_default();
        population.groups.insert(listed.group.id.clone());
        population.tasks.extend(keys.insert((class_of(plan, id), listed.entry().key)).then_some(id));
    }
    populations
}

/// Draws a class's sample. The code's digest is the seed, so no one can draw again until a sample passes.
fn draw(survey: &Survey, recheck: &Recheck, tasks: &[TaskId], size: usize) -> Vec<TaskId> {
    let results = survey.results;
    let first = &results.plan.tasks[tasks[0]];
    let mut rng = Digest::of(&(first.shared.code.class(), first.shared.code.digest)).rng();
    let costs = tasks.iter().map(|&id| (recheck.cost(id), id));
    let (cheap, mut costly): (Vec<_>, Vec<_>) = costs.partition(|(cost, _)| *cost <= MAX_ANCESTORS);

    // Cut the tasks into `strata` equal runs, and draw one from each. Derivations are quick, so all are checked.
    let strata = if first.shared.is_derivation { cheap.len() } else { size.min(cheap.len()) };
    let stretch = |stratum: usize| stratum * cheap.len() / strata..(stratum + 1) * cheap.len() / strata;
    let mut sample: BTreeSet<TaskId> = (0..strata).map(|stratum| cheap[rng.random_range(stretch(stratum))].1).collect();
    // Every stage gets at least one task, because a small stage may have settings that no other has.
    for stage in cheap.chunk_by(|a, b| results.plan.tasks[a.1].stage == results.plan.tasks[b.1].stage) {
        if !stage.iter().any(|(_, id)| sample.contains(id)) {
            sample.insert(stage[rng.random_range(0..stage.len())].1);
        }
    }
    costly.sort_unstable();
    let mut spent = 0;
    for (cost, id) in costly {
        spent += cost;
        if spent <= size || sample.is_empty() {
            sample.insert(id);
        }
    }
    // If the cache already holds a differing result for some task, that task joins the sample.
    let is_refuted = |&id: &TaskId| {
        let stored = survey.assumed_recipe(id).and_then(|recipe| results.stored(recipe.key()));
        stored.zip(survey.recorded[id].as_ref()).is_some_and(|(stored, recorded)| stored.digest != recorded.digest)
    };
    let witnesses = programs::witnesses(survey, tasks, &sample);
    sample.extend(witnesses);
    sample.into_iter().chain(tasks.iter().copied().find(is_refuted)).collect()
}

fn difference(survey: &Survey, recheck: &Recheck, id: TaskId, describe: Describe) -> String {
    let plan = survey.results.plan;
    let how = match programs::new_data(survey, recheck, id).filter(|_| recheck.agrees(id)) {
        Some(item) => format!("it now reads {item}, so the other tasks may read data that no sample shows"),
        None => recheck.difference(id, describe),
    };
    let elsewhere = recheck.other_platform(id).map(|other| format!(" (it was computed on {other})"));
    format!("{}: {how}{}", plan.name(id), elsewhere.unwrap_or_default())
}

/// Rebuilds each listed report, since it says what was carried, unless that would need more than derivations to run.
fn refresh_reports(plan: &Plan, store: &Store, describe: Describe, control: &Control) -> Result<()> {
    let wanted = plan.ancestry(&plan.goals, |id| plan.tasks[id].pin.is_some());
    for report in wanted.into_iter().filter(|&id| plan.tasks[id].is_report()) {
        let results = Results::open(plan, store, &[report], Mode::default())?;
        let survey = Survey::new(&results);
        let is_quick = |&id: &TaskId| match survey.state(id) {
            State::Outside | State::Pinned | State::Current => true,
            State::MayBeNeeded | State::Needed => plan.tasks[id].shared.is_derivation,
            State::Waiting | State::Stale => id == report,
        };
        if results.committed.named(report).is_some()
            && results.given.unavailable.is_empty()
            && results.wanted.iter().all(is_quick)
        {
            repro(survey, control, None, describe)?.failures.into_iter().next().map_or(Ok(()), Err)?;
        }
    }
    Ok(())
}
