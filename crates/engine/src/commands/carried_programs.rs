//! What a carry must check and record when a user's scripts or software have changed.

use std::collections::{BTreeSet, HashSet};

use super::recheck::Recheck;
use crate::{
    inputs::found,
    key::{
        digest::Digest,
        reads::{ABSENT, Item, Kind, Read, Reads},
    },
    plan::TaskId,
    results::{TaskOutput, manifest::Programs},
    survey::Survey,
};

fn reads(known: Option<&TaskOutput>) -> Option<&Reads> {
    Some(&known?.seen.as_ref()?.reads)
}

fn fresh_reads<'a>(recheck: &'a Recheck, id: TaskId) -> Option<&'a Reads> {
    reads(recheck.fresh.get(&id)?.as_ref().ok())
}

/// Further tasks to check, so that each script and package that has changed is used by some task of the sample.
pub fn witnesses(survey: &Survey, tasks: &[TaskId], sample: &BTreeSet<TaskId>) -> Vec<TaskId> {
    let mut covered = HashSet::new();
    let mut is_new = |&id: &TaskId| {
        let changes = survey.recorded[id].as_ref().map(TaskOutput::changes).unwrap_or_default();
        let declared = found::digest(&survey.results.plan.tasks[id].params());
        let marks = changes.iter().map(|change| Digest::of(&change.was.item)).chain([declared]);
        marks.filter(|&mark| covered.insert(mark)).count() > 0
    };
    sample.iter().for_each(|id| _ = is_new(id));
    tasks.iter().copied().filter(is_new).collect()
}

/// Data that the task has read now and did not before. What its fellows would read is then unknown.
pub fn new_data<'a>(survey: &'a Survey, recheck: &'a Recheck, id: TaskId) -> Option<&'a Item> {
    let recorded = reads(survey.recorded[id].as_ref()).filter(|reads| reads.is_complete)?;
    let mut new = fresh_reads(recheck, id)?.items.difference(&recorded.items);
    new.find(|read| read.item.kind == Kind::Data && read.state != ABSENT).map(|read| &read.item)
}

/// The scripts and the software under which `sample` has vouched for `tasks`, or `None` if they run no program.
pub fn carried_to(survey: &Survey, recheck: &Recheck, tasks: &[TaskId], sample: &[TaskId]) -> Option<Programs> {
    let mut programs = Programs::default();
    for &id in tasks {
        let recipe = survey.assumed_recipe(id).filter(|recipe| found::has_program(&recipe.params))?;
        programs.declared.insert(Programs::declared(&recipe, survey.results.committed.named(id)?.entry()));
        let changes = survey.recorded[id].as_ref().map(TaskOutput::changes).unwrap_or_default();
        let of_code = changes.iter().filter(|change| !change.is_data());
        programs.reads.extend(of_code.map(|change| Read { state: change.is.clone(), ..change.was.clone() }));
    }
    // Whatever a task of the sample has newly read, any of the others might read too.
    let nothing = Reads::default();
    let new = sample.iter().filter_map(|&id| {
        Some(fresh_reads(recheck, id)?.items.difference(&reads(survey.recorded[id].as_ref()).unwrap_or(&nothing).items))
    });
    let changed = Reads { items: programs.reads, is_complete: true };
    Some(Programs { reads: changed.overlaid(&new.flatten().cloned().collect()).items, ..programs })
}
