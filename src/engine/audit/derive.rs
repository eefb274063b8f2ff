//! The tables once more from the published runs, which shows up a table that was edited together
//! with its manifest.

use std::collections::BTreeSet;

use super::{Findings, findings::scratch_store};
use crate::{
    engine::{
        files::{self, MOST_BYTES},
        ledger::{Known, Ledger, Outputs},
        manifest::platform,
        plan::{Plan, TaskId},
        store::Store,
        work::Job,
    },
    error::Result,
};

/// Runs every derivation whose inputs are published, pinned or derived in turn. For all other
/// tasks it takes the manifest's word, unless the cache contradicts it.
pub fn derive(plan: &Plan, cache: &Store, findings: &mut Findings) -> Result<()> {
    let (_folder, scratch) = scratch_store()?;
    let ledger = Ledger::new(plan, &scratch, &plan.goals, &[])?.trusting_manifests()?;
    let (mut outputs, mut stale): (Outputs, _) = (vec![None; plan.tasks.len()], BTreeSet::new());
    for &id in &ledger.wanted {
        if let Some((known, _)) = ledger.pins.get(&id) {
            outputs[id] = Some(known.clone());
            continue;
        }
        let (recipe, listed) = (ledger.recipe(id, &outputs), ledger.manifest.entry(plan, id));
        let is_current = recipe.as_ref().zip(listed).is_some_and(|(recipe, listed)| recipe.key() == listed.key);
        if !is_current {
            stale.insert(plan.tasks[id].stage);
        }
        let job = recipe
            .filter(|_| plan.tasks[id].operation.is_derivation())
            .and_then(|recipe| Job::new(&ledger, id, recipe, &outputs));
        if job.is_none() && plan.tasks[id].operation.is_derivation() {
            explain_gap(plan, id, &outputs, findings);
        }
        if let Some(job) = job {
            outputs[id] = findings.attempt(plan.name(id), job.run(&ledger, &drop));
            outputs[id].iter().try_for_each(|known| compare(&ledger, id, known, is_current, findings))?;
        } else if let Some(listed) = listed {
            outputs[id] = ledger.committed(listed.key);
            if cache.outcome(listed.key).is_some_and(|outcome| outcome.contents.digest() != listed.output) {
                let message = "the cache and the manifest hold different outputs under its key";
                if is_foreign(&ledger, id) {
                    findings.note(plan.name(id), format!("{message}, from different platforms"))
                } else {
                    findings.problem(plan.name(id), message)
                }
            }
        }
    }
    if !stale.is_empty() {
        let names: Vec<&str> = stale.into_iter().map(|stage| &*plan.stages[stage].name).collect();
        findings.note(
            format!("results/{}", plan.spec.result_set),
            format!("code, parameters or inputs have changed since these stages ran: {}", names.join(", ")),
        );
    }
    Ok(())
}

pub(super) fn is_foreign(ledger: &Ledger, id: TaskId) -> bool {
    ledger.manifest.stages.get(&ledger.plan.stage_of(id).name).is_some_and(|stage| stage.platform != platform())
}

/// A derivation may lack inputs that were never published, but not ones that were.
fn explain_gap(plan: &Plan, id: TaskId, outputs: &[Option<Known>], findings: &mut Findings) {
    for input in plan.tasks[id].upstream().filter(|&input| !outputs[input].as_ref().is_some_and(|known| known.is_whole))
    {
        if let Some((_, file)) =
            plan.tasks[input].publish.first().filter(|_| !plan.tasks[input].operation.is_derivation())
        {
            findings.problem(
                file,
                format!(
                    "it is not the whole output of {} in the manifest, so {} cannot be derived",
                    plan.name(input),
                    plan.name(id)
                ),
            );
        }
    }
}

fn compare(ledger: &Ledger, id: TaskId, derived: &Known, is_current: bool, findings: &mut Findings) -> Result<()> {
    for (name, file) in
        ledger.plan.tasks[id].publish.iter().filter(|(_, file)| ledger.manifest.files.contains_key(file))
    {
        let (Some(digest), Some(published)) =
            (derived.contents.file(name), files::read(&ledger.plan.spec.root.join(file), MOST_BYTES)?)
        else {
            continue;
        };
        findings.checked.derived += 1;
        let ours = ledger.read(digest)?;
        if *ours == *published {
            continue;
        } else if is_foreign(ledger, id) && agree_but_for_rounding(&ours, &published) {
            findings
                .note(file, "it was made on another platform, and differs from the one derived here only by rounding");
        } else if is_current {
            findings.problem(file, "it is not what its published inputs give");
        } else {
            findings.problem(file, "it is not what the pipeline now derives from the published inputs: it is out of date, or was edited; `status` says why");
        }
    }
    Ok(())
}

fn agree_but_for_rounding(ours: &[u8], theirs: &[u8]) -> bool {
    let (Ok(ours), Ok(theirs)) = (str::from_utf8(ours), str::from_utf8(theirs)) else { return false };
    let (ours, theirs): (Vec<&str>, Vec<&str>) =
        (ours.split([',', '\n']).collect(), theirs.split([',', '\n']).collect());
    let are_close = |a: &str, b: &str| {
        a.parse().ok().zip(b.parse().ok()).is_some_and(|(a, b): (f64, f64)| (a - b).abs() <= 1e-8 * a.abs())
    };
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| *a == b || are_close(a, b))
}
