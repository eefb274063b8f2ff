//! Decides whether each task of a result set is current, carried or stale. It needs no output files and no cache.

use std::collections::HashSet;

use calibo_base::Result;

use crate::{
    code::Operations,
    digest::Digest,
    ledger::{Ledger, Outputs, TaskOutput},
    manifest::{Listed, Manifest},
    plan::{Plan, TaskId},
    spec::Spec,
    store::Store,
};

/// The state of one task, assuming that the tasks before it give what the manifest lists.
#[derive(Debug, Clone)]
pub enum Standing {
    /// It is a pin, or does not belong to the result set.
    Outside,
    Current,
    Carried,
    /// Only its code differs from the code `from`, which computed it.
    OtherCode {
        from: Digest,
        listed: Listed,
    },
    /// Its parameters or inputs differ, or cannot be known.
    Changed(Listed),
    Unlisted,
}

/// How stale a task is, taking the worst case among the task and all that it depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    None,
    CodeAlone,
    Other,
}

pub struct Review {
    /// What the manifest lists for each task, stale or not.
    pub outputs: Outputs,
    pub standings: Vec<Standing>,
    pub staleness: Vec<Staleness>,
}

/// Plans the stages of a result set: those that it was asked to hold, and those that it lists.
pub fn plan<'a>(spec: &'a Spec, operations: &'a Operations, manifest: &Manifest) -> Result<Plan<'a>> {
    let exists = |name: &String| spec.stages_of(std::slice::from_ref(name)).is_ok();
    let targets: Vec<String> = manifest.targets.iter().filter(|name| exists(name)).cloned().collect();
    let mut listed = spec.stage_names();
    listed.retain(|name| manifest.parts.iter().any(|part| part.stage() == name));
    let mut plan = Plan::new(spec, operations, &[&targets[..], &listed].concat())?;

    // If a stage was not asked for, only the tasks that the manifest lists belong to the result set.
    let asked: HashSet<String> = spec.stages_of(&targets)?.into_iter().collect();
    let names =
        manifest.groups().flat_map(|group| group.entries.iter().map(|entry| (&group.provenance.stage, &entry.name)));
    let names: HashSet<(&String, &String)> = names.collect();
    let belongs = |&id: &TaskId| {
        let stage = &plan.stage_of(id).name;
        asked.contains(stage) || names.contains(&(stage, &plan.tasks[id].coordinates.to_string()))
    };
    plan.goals = plan.goals.iter().copied().filter(belongs).collect();
    Ok(plan)
}

/// Builds a ledger for the goals of `plan` that trusts only their own result set's manifest.
pub fn ledger<'a>(plan: &'a Plan, store: &'a Store) -> Result<Ledger<'a>> {
    Ledger::new(plan, store, &plan.goals, &[])?.trusting(None)
}

impl Review {
    pub fn new(ledger: &Ledger) -> Self {
        let count = ledger.plan.tasks.len();
        let mut review = Self {
            outputs: vec![None; count],
            standings: vec![Standing::Outside; count],
            staleness: vec![Staleness::None; count],
        };
        for &id in &ledger.wanted {
            match ledger.pins.get(&id) {
                Some((known, _)) => review.outputs[id] = Some(known.clone()),
                None => review.judge(ledger, id),
            }
        }
        review
    }

    fn judge(&mut self, ledger: &Ledger, id: TaskId) {
        let task = &ledger.plan.tasks[id];
        let recipe = ledger.recipe(id, &self.outputs);
        // If the manifest lists this task under another key, an equal task of another name cannot vouch for it.
        let is_own = |known: &TaskOutput| {
            let named = ledger.committed.named(ledger.plan, id);
            named.is_none_or(|listed| listed.entry().key == known.computed_key().into())
        };
        let found = recipe.as_ref().and_then(|recipe| ledger.find_committed(id, recipe)).filter(is_own);
        let (standing, known) = if let Some(known) = found {
            (if known.carried.is_some() { Standing::Carried } else { Standing::Current }, Some(known))
        } else if let Some(listed) = ledger.committed.named(ledger.plan, id).cloned() {
            let earlier = recipe.and_then(|recipe| {
                ledger.committed.earlier_code(&listed, &recipe, &task.code).map(|from| (from, recipe.key_under(from)))
            });
            match earlier {
                Some((from, key)) => {
                    let known = ledger.listed(key, listed.entry());
                    (Standing::OtherCode { from, listed }, Some(known))
                }
                None => (Standing::Changed(listed.clone()), Some(ledger.outdated(listed.entry()))),
            }
        } else {
            (Standing::Unlisted, None)
        };
        let own = match standing {
            Standing::Outside | Standing::Current | Standing::Carried => Staleness::None,
            Standing::OtherCode { .. } => Staleness::CodeAlone,
            Standing::Changed(_) | Standing::Unlisted => Staleness::Other,
        };
        self.staleness[id] = task.upstream().map(|input| self.staleness[input]).fold(own, Ord::max);
        (self.standings[id], self.outputs[id]) = (standing, known);
    }

    /// Whether the task's code has changed, and neither it nor its ancestors have changed in any other way.
    pub fn can_carry(&self, id: TaskId) -> bool {
        self.staleness[id] == Staleness::CodeAlone && matches!(self.standings[id], Standing::OtherCode { .. })
    }

    /// Whether the task is current or carried, and so is all that it depends on.
    pub fn holds(&self, id: TaskId) -> bool {
        self.staleness[id] == Staleness::None && !matches!(self.standings[id], Standing::Outside)
    }
}
