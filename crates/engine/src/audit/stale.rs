//! Counts the current, carried and stale tasks, and says why each stale one is stale.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Findings, findings::CarriedClass};
use crate::{
    causes::{CODE_CHANGED, Causes, is_dependency},
    ledger::Ledger,
    manifest::{MISSING_PART, part::ShortKey},
    outline::spell_stages,
    plan::TaskId,
    standing::{Review, Staleness, Standing},
};

const MAX_CAUSES: usize = 6;

pub fn check_standing(ledger: &Ledger, review: &Review, allow_stale: bool, findings: &mut Findings) {
    let plan = ledger.plan;
    let result_set = &ledger.plan.spec.result_set;
    let mut causes = Causes::new(ledger);
    let mut carried = BTreeSet::new();
    let mut changed_code = BTreeSet::new();
    // Maps each cause to the first task that has it, and to the number of such tasks in each stage.
    let mut stale = BTreeMap::<String, (TaskId, BTreeMap<String, usize>)>::new();
    let mut add = |cause: String, id: TaskId, stage: &str| {
        *stale.entry(cause).or_insert((id, BTreeMap::new())).1.entry(stage.to_owned()).or_default() += 1;
    };
    for &id in ledger.wanted.iter().filter(|id| !ledger.pins.contains_key(id)) {
        findings.lenient.tasks += usize::from(plan.tasks[id].leniency.is_some());
        match review.outputs[id].as_ref().filter(|_| review.holds(id)).map(|known| &known.carried) {
            Some(Some(task)) => {
                findings.tasks.carried += 1;
                carried.insert(task.evidence.clone());
            }
            Some(None) => findings.tasks.current += 1,
            None => {
                let mut own = own_causes(ledger, review, &mut causes, id);
                // One edit can affect every class of task, so all changes of code are reported together.
                if own.iter().all(|cause| cause.starts_with(CODE_CHANGED)) {
                    changed_code.extend(own.drain(..));
                }
                add(shortened(own), id, &plan.stage_of(id).name)
            }
        }
    }
    for stage in undeclared(ledger, review) {
        add("the study no longer has it; `repro` removes it".into(), TaskId::MAX, stage);
    }

    let mut stale = Vec::from_iter(stale);
    stale.sort_by_key(|(_, (first, _))| *first);
    for (cause, (_, stages)) in stale {
        let cause = if cause.is_empty() { shortened(changed_code.iter().cloned().collect()) } else { cause };
        findings.tasks.stale += stages.values().sum::<usize>();
        let subject = format!("results/{result_set}: {}", spell_stages(&stages));
        let message = format!("stale: {cause}");
        if allow_stale { findings.note(subject, message) } else { findings.problem(subject, message) }
    }
    findings.can_carry |= ledger.wanted.iter().any(|&id| review.can_carry(id));
    findings.carried.extend(carried.iter().map(|evidence| CarriedClass::new(result_set, evidence)));
}

fn own_causes(ledger: &Ledger, review: &Review, causes: &mut Causes, id: TaskId) -> Vec<String> {
    if let Some(error) = ledger.unavailable.get(&id) {
        return vec![format!("its key cannot be known here: {error}")];
    }
    let follows_stale = ledger.plan.tasks[id].upstream().any(|input| review.staleness[input] != Staleness::None);
    let own = match &review.standings[id] {
        Standing::Unlisted if ledger.lack_their_part.contains(&id) => vec![MISSING_PART.into()],
        Standing::Unlisted => vec!["it has not run, so the result set is not whole".into()],
        Standing::OtherCode { listed, .. } | Standing::Changed(listed) => {
            causes.since(listed, id, ledger.recipe(id, &review.outputs).as_ref())
        }
        Standing::Outside | Standing::Current | Standing::Carried => Vec::new(),
    };
    match own.is_empty() {
        true if follows_stale => vec!["it follows stale tasks".into()],
        true => vec!["its inputs are not those that it was computed from".into()],
        false => own,
    }
}

fn shortened(mut causes: Vec<String>) -> String {
    causes.sort_by_key(|cause| is_dependency(cause));
    if causes.len() > MAX_CAUSES + 1 {
        let more = causes.drain(MAX_CAUSES..).count();
        causes.push(format!("and {more} more, which `status` lists"));
    }
    causes.join("; ")
}

/// Finds the listed tasks whose name and key are both gone from the study, and returns the stage of each.
fn undeclared<'a>(ledger: &'a Ledger, review: &Review) -> Vec<&'a str> {
    let plan = ledger.plan;
    let keys: HashSet<ShortKey> = review.outputs.iter().flatten().map(|known| known.computed_key().into()).collect();
    let names: HashSet<(&str, String)> =
        (0..plan.tasks.len()).map(|id| (&*plan.stage_of(id).name, plan.tasks[id].coordinates.to_string())).collect();
    let listed =
        ledger.manifest.groups().flat_map(|group| group.entries.iter().map(|entry| (&*group.provenance.stage, entry)));
    let unknown =
        listed.filter(|(stage, entry)| !keys.contains(&entry.key) && !names.contains(&(stage, entry.name.clone())));
    unknown.map(|(stage, _)| stage).collect()
}
